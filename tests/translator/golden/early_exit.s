  // Doubles v1 until it passes 99, and counts the rounds in v2. No lane needs v1 once it has left.
  v_add_u32 v1, 1, v0
  s_mov_b32 s6, 0
double:
  v_mov_b32 v2, s6
  v_cmp_gt_u32 vcc, 99, v1
  s_and_saveexec_b64 s[4:5], vcc
  v_lshlrev_b32 v1, 1, v1
  s_mov_b64 exec, s[4:5]
  s_add_u32 s6, s6, 1
  s_and_b64 exec, exec, vcc
  s_cbranch_execnz double
  s_mov_b64 exec, -1
  ds_write_b32 v0, v2
  s_endpgm
