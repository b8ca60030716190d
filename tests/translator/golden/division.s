; The compiler's division, and a 64-bit product made of three 32-bit ones.
  v_div_scale_f32 v3, s[2:3], v2, v2, v1
  v_rcp_f32 v4, v3
  v_div_scale_f32 v5, vcc, v1, v2, v1
  v_fma_f32 v6, -v3, v4, 1.0
  v_fmac_f32 v4, v6, v4
  v_mul_f32 v6, v5, v4
  v_fma_f32 v7, -v3, v6, v5
  v_fmac_f32 v6, v7, v4
  v_fma_f32 v3, -v3, v6, v5
  v_div_fmas_f32 v3, v3, v4, v6
  v_div_fixup_f32 v1, v3, v2, v1
  v_mul_lo_u32 v4, v10, v13
  v_mul_lo_u32 v5, v11, v12
  v_mad_u64_u32 v[2:3], s[2:3], v10, v12, 0
  v_add3_u32 v3, v3, v4, v5
  global_store_dword v[2:3], v1, off
  s_endpgm
