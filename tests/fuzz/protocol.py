"""Random commands, built from the protocol's own descriptors, and damaged messages."""

import grpc

from fuzz.bench import HANG_SECONDS, Finding
from service.harness import Stream, kernels
from wavepool import aql
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire

_FENCE = (1 << 64) - 12345


class _Session:
    """A raw stream that holds a few things of each kind, for commands to refer to."""

    def __init__(self, bench):
        self.bench, self.stream, self.open = bench, Stream(bench.server.url, timeout=10 * HANG_SECONDS), True
        agent = [each.target for each in self.stream.open().agents].index(bench.target)
        ask = self.stream.ask
        module = ask(load_module=pb.LoadModule(agent=agent, data=kernels(bench.target))).module
        self.kernel = next(each for each in module.kernels if each.name == "affine")
        self.addresses = [module.address, self.kernel.object, ask(allocate=pb.Allocate(size=8192)).address]
        self.addresses.append(ask(create_signal=pb.CreateSignal(value=1, watch=True)).address)
        self.addresses.append(ask(create_queue=pb.CreateQueue(queue=1, agent=agent, size=16)).address)

    def _value(self, field):
        bench, rng = self.bench, self.bench.rng
        if field.type == field.TYPE_BYTES:
            signal = rng.choice(self.addresses)
            packets = aql.kernel_dispatch(self.kernel.object, 64, 64, completion=signal), aql.barrier_and([signal])
            return rng.choice(
                (b"", rng.randbytes(rng.randrange(130)), *packets, *map(bench.mutate, packets), b"\1" * 64)
            )
        if field.type == field.TYPE_STRING:
            return rng.choice(("", "race", "\0\n\x1b é", "x" * 70000))
        if field.type == field.TYPE_BOOL:
            return rng.random() < 0.5
        if field.type == field.TYPE_DOUBLE:
            return rng.choice((0, -1, 1e308, float("nan"), float("inf")))
        if field.type == field.TYPE_ENUM:
            return rng.randrange(-1, 10)
        if field.cpp_type in (field.CPPTYPE_INT32, field.CPPTYPE_INT64):
            bits = 32 if field.cpp_type == field.CPPTYPE_INT32 else 64
            return (bench.number(bits) ^ 1 << bits - 1) - (1 << bits - 1)
        if field.name in ("address", "handle", "source", "destination"):
            return bench.number(64, *self.addresses)
        return bench.number(32 if field.cpp_type == field.CPPTYPE_UINT32 else 64, 0, 1, 1)

    def _fill(self, message):
        message.SetInParent()
        for field in message.DESCRIPTOR.fields:
            target = getattr(message, field.name)
            for _ in range(self.bench.rng.choice((0, 1, 1, 2) if field.is_repeated else (0, 1, 1, 1, 1, 1, 1, 1))):
                if field.message_type and field.message_type.GetOptions().map_entry:
                    key, value = map(self._value, field.message_type.fields)
                    target[key] = value
                elif field.message_type:
                    self._fill(target.add() if field.is_repeated else target)
                elif field.is_repeated:
                    target.append(self._value(field))
                else:
                    setattr(message, field.name, self._value(field))

    def attempt(self):
        rng = self.bench.rng
        request = pb.SessionRequest()
        for _ in range(rng.randint(1, 4)):
            command = request.commands.add(id=rng.randint(1, 8) if rng.random() < 0.99 else 0)
            self._fill(getattr(command, rng.choice(command.DESCRIPTOR.oneofs_by_name["kind"].fields).name))
        data = request.SerializeToString()
        self.stream.send_bytes(self.bench.mutate(data) if rng.random() < 0.03 else data)
        self.stream.send(pb.Command(id=_FENCE, diagnose=pb.Diagnose()))
        errors = []
        try:
            for event in self.stream.events():
                kind = event.WhichOneof("kind")
                if kind == "closed":
                    self.open = False
                    raise wire.decode_error(event.closed)
                if kind == "reply" and event.reply.id == _FENCE:
                    break
                if kind in ("reply", "queue_failed") and getattr(event, kind).HasField("error"):
                    errors.append(getattr(event, kind).error)
                elif kind == "reply" and event.reply.address:
                    self.addresses.append(event.reply.address)
            else:
                raise Finding("the session ended with no reason given")
        except grpc.RpcError as error:
            raise Finding(f"{error.code()}: {error.details()}") from None
        if errors:
            raise wire.decode_error(min(errors, key=lambda error: error.code))  # an unnamed one first


def cases(bench):
    while True:
        session = _Session(bench)
        with session.stream:
            while session.open:
                yield session.attempt
