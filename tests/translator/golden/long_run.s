; Enough arithmetic between a load and a store to make a pass.
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
  .rept 33
  v_lshrrev_b32 v2, 7, v1
  v_xad_u32 v1, v1, v2, s2
  .endr
  global_store_dword v0, v1, s[0:1]
  s_endpgm
