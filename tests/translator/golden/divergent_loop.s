; Each lane sums its own row: a loop that narrows EXEC, with a pointer that steps.
  s_load_dwordx2 s[4:5], s[0:1], 0
  v_mov_b32 v1, 0
  v_mov_b32 v4, 0
  v_lshl_add_u64 v[2:3], v[0:1], 4, s[4:5]
  s_mov_b64 s[6:7], 0
again:
  global_load_dword v5, v[2:3], off
  v_lshl_add_u64 v[2:3], v[2:3], 0, 4
  v_add_u32 v4, v4, v5
  v_cmp_eq_u32 vcc, 0, v5
  s_or_b64 s[6:7], vcc, s[6:7]
  s_andn2_b64 exec, exec, s[6:7]
  s_cbranch_execnz again
  s_or_b64 exec, exec, s[6:7]
  v_lshlrev_b32 v0, 2, v0
  global_store_dword v0, v4, s[4:5]
  s_endpgm
