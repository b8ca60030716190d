// Compiled after a C or C++ file that has a `main`: the kernel that calls it, named as in LLVM's GPU libc.
#pragma clang diagnostic ignored "-Weverything"

#ifdef __cplusplus
#define __WP_MAIN_IS(...) __is_same(decltype(main), __VA_ARGS__)
extern "C"
#else
#define __WP_MAIN_IS(...) __builtin_types_compatible_p(__typeof__(main), __VA_ARGS__)
#endif
__attribute__((amdgpu_kernel, visibility("protected")))
void _start(int __argc, char **__argv, char **__envp, int *__status) {
  int __result = 0;
  if (__WP_MAIN_IS(int(void))) __result = ((int (*)(void))main)();
  else if (__WP_MAIN_IS(void(void))) ((void (*)(void))main)();
  else if (__WP_MAIN_IS(void(int, char **))) ((void (*)(int, char **))main)(__argc, __argv);
  else if (__WP_MAIN_IS(int(int, char **, char **)))
    __result = ((int (*)(int, char **, char **))main)(__argc, __argv, __envp);
  else __result = ((int (*)(int, char **))main)(__argc, __argv);
#ifdef __WP_HAS_EXIT_HANDLERS
  __wp_run_exit_handlers();
#endif
  if (__result) __scoped_atomic_fetch_or(__status, __result, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
