// A second device end of LLVM libc's RPC, which shares no code with wavepool's headers and uses none of their
// extensions. It drives one port with raw packets. -DLLVM19 selects that version's symbol and opcodes.
typedef unsigned long u64;
typedef unsigned u32;

struct client {
  u32 ports;
  volatile u32 *inbox, *outbox;
  volatile u64 *headers, *packets;
  u32 locks[128];
};

#ifdef LLVM19
static struct client client;
struct client *__llvm_libc_rpc_client = &client;
#define OPCODE(n) (0xabcd0000 + (n))  // the upper half is never written, so it may hold anything
#elif defined(UNKNOWN_VERSION)
struct { struct client client; u64 more; } __llvm_rpc_client;
#define client __llvm_rpc_client.client
#define OPCODE(n) (n)
#else
struct client __llvm_rpc_client;
#define client __llvm_rpc_client
#define OPCODE(n) (0x63000000 + (n))
#endif

// `steps` has an 's' for each send and an 'r' for each recv. Row i of `words` is step i's packet for each work-item.
__attribute__((amdgpu_kernel)) void converse(u32 call, const char *steps, u64 (*words)[64][8], u64 lanes) {
  u32 port = client.ports - 1, lane = __builtin_amdgcn_workitem_id_x();
  if (!(lanes >> lane & 1)) return;
  volatile u64 *packet = client.packets + 8 * (port * __builtin_amdgcn_wavefrontsize() + lane);
  client.headers[2 * port] = lanes;
  *(volatile u32 *)&client.headers[2 * port + 1] = OPCODE(call);
  for (int step = 0; steps[step]; step++) {
    if (step && steps[step - 1] == 'r' && steps[step] == 'r') client.outbox[port] ^= 1;
    while (client.inbox[port] != client.outbox[port]) __builtin_amdgcn_s_sleep(2);
    for (int at = 0; at < 8; at++) {
      if (steps[step] == 's') packet[at] = words[step][lane][at];
      else words[step][lane][at] = packet[at];
    }
    if (steps[step] == 's') client.outbox[port] ^= 1;
  }
}
