; A branch on some lanes, a load that has to wait for a store, and a barrier, which ends a region.
  v_lshlrev_b32 v1, 2, v0
  v_cmp_gt_u32 vcc, 40, v0
  s_and_saveexec_b64 s[2:3], vcc
  s_cbranch_execz joined
  ds_write_b32 v1, v0
  ds_read_b32 v0, v1 offset:4
joined:
  s_or_b64 exec, exec, s[2:3]
  s_barrier
  ds_write_b32 v1, v0
  s_endpgm
