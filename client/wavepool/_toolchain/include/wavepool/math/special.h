// The error and gamma functions.

// erf(x) / x - 1, for x within 1 of zero.
__WP_HELPER __WP_T __wp_erf_excess(__WP_T __x) {
#if __WP_BY(1, 0)
  return __WP_FITTED(__x * __x, 7.875875e-05, -0.00080168643, 0.0051890872, -0.026854211, 0.11283594, -0.37612626, 0.12837917);
#else
  return __WP_FITTED(__x * __x, 5.957176147748911e-11, -1.1372848856791674e-09, 1.4659775274047436e-08,
                     -1.6350312701054695e-07, 1.6461000484121368e-06, -1.4925595266831182e-05, 0.0001205533111164271,
                     -0.000854832698083379, 0.0052239776248180145, -0.026866170645076792, 0.11283791670954879,
                     -0.3761263890318375, 0.1283791670955126);
#endif
}

// e^(x^2) erfc(x), for x >= 0. Times 1 + 2x it is nearly flat in (x - 2) / (x + 2), as Shepherd and Laframboise found.
__WP_HELPER __WP_T __wp_erfcx(__WP_T __x) {
  if (__x > 1 << 30) return __WP_K(0.5641895835477563) / __x;
  __WP_T __t = __wp_round(__wp_divide(__wp_sum(__x, -2), __wp_sum(__x, 2)));
#if __WP_BY(1, 0)
  float __excess = __WP_FITTED(__t, 6.807515e-05, 0.00016084034, -0.0003709284, -0.001395805, 0.0012305032, 0.008689253,
                               -0.008024739, -0.054211996, 0.1640505, -0.16603109, -0.09276382, 0.2769784);
#else
  double __excess = __WP_FITTED(
      __t, 4.752424040740216e-09, 2.911517491244454e-10, -4.515927686002671e-08, -2.644971268139972e-08,
      1.7986347916004118e-07, 2.369185588570594e-07, -2.7684409428378495e-07, -9.500039459797192e-07,
      -6.883411118543479e-07, 1.594444171146069e-06, 5.221327995736811e-06, 3.6614674104859934e-06,
      -1.3492120628345726e-05, -3.640472013912015e-05, -1.5100550146974035e-06, 0.00015103435873054077,
      0.0002063672554900935, -0.0004543400070213104, -0.001456813952819064, 0.0012713388781666975, 0.008722653876123063,
      -0.008034015077164825, -0.054220000992050155, 0.1640512800332955, -0.16603039761528926, -0.0927638265857448,
      0.27697838155252874);
#endif
  return __wp_round(__wp_divide(__wp_sum(1, __excess), __wp_sum(1, 2 * __x)));
}

__WP_FUNCTION __WP_T __WP_F(erf)(__WP_T __x) {
  __WP_T __a = __wp_abs(__x);
  if (__a < 1) return __wp_fma(__x, __wp_erf_excess(__x), __x);
  return __wp_signed(__wp_fma(-__WP_F(exp)(-__a * __a), __wp_erfcx(__a), 1), __x);
}

__WP_FUNCTION __WP_T __WP_F(erfc)(__WP_T __x) {
  __WP_T __tail = __wp_exp(__wp_product(-__x, __x), __wp_erfcx(__wp_abs(__x)));
  return __x < 0 ? 2 - __tail : __tail;
}

// log(gamma(x)) for a positive x well short of overflow: Stirling's series, once the recurrence has raised x enough.
__WP_HELPER __WP_P __wp_log_gamma(__WP_T __x) {
  __WP_P __z = __wp_sum(__x, 1), __product = __WP_SINGLE(1);
  for (; __z.__hi < __WP_BY(6, 16); __z = __wp_add(__z, __WP_SINGLE(1))) __product = __wp_multiply(__product, __z);
  __WP_T __inverse = 1 / __z.__hi;
  __WP_T __tail = __inverse * __WP_SERIES(__inverse * __inverse, 4, 1. / 156, -691. / 360360, 1. / 1188, -1. / 1680,
                                          1. / 1260, -1. / 360, 1. / 12);
  __WP_P __log = __wp_subtract(__wp_multiply(__wp_add(__z, __WP_SINGLE(-.5)), __wp_log(__z)), __z);
  __log = __wp_add(__log, __wp_add(__WP_CONSTANT(0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55), __WP_SINGLE(__tail)));
  return __wp_subtract(__log, __wp_add(__wp_log(__product), __wp_log(__x)));
}

// log|gamma(x)| for any x that is not a pole, by reflection if x is negative.
__WP_HELPER __WP_P __wp_log_abs_gamma(__WP_T __x) {
  __WP_P __log = __wp_log_gamma(__wp_abs(__x));
  if (__x > 0) return __log;
  __WP_P __divisor = __wp_add(__wp_log(-__x), __wp_log(__wp_abs(__WP_F(sinpi)(__x))));
  return __wp_subtract(__wp_log(__WP_PI), __wp_add(__log, __divisor));
}

__WP_FUNCTION __WP_T __WP_F(lgamma)(__WP_T __x) {
  if (__builtin_isnan(__x) || __x == 1 || __x == 2) return __x - __x;
  if (__x <= 0 && __WP_F(trunc)(__x) == __x) return __WP_INFINITY;
  if (__x > __WP_BY(0x1p100f, 0x1p1000)) return __x * (__WP_F(log)(__x) - 1);
  if (__x < .5f || __x > 2.5f) return __wp_log_abs_gamma(__x).__hi;
  // About the zeros at 1 and 2, a polynomial for lgamma(2 + t) / t keeps the relative error small.
  __WP_T __t = __x - (__x < 1.5f ? 1 : 2);
#if __WP_BY(1, 0)
  float __slope = __WP_FITTED(__t, -0.00025056204, 0.00057025126, -0.0011874848, 0.0028788687, -0.0073859207,
                              0.020581625, -0.067352295, 0.32246703, 0.42278433);
#else
  double __slope = __WP_FITTED(
      __t, -1.3219945666117874e-07, 2.78740805211359e-07, -4.3252393445604814e-07, 9.200527894968101e-07,
      -2.0439048107029907e-06, 4.38470440459836e-06, -9.438715099211532e-06, 2.0505590755833454e-05,
      -4.49263133791557e-05, 9.945767355819498e-05, -0.00022315475400520507, 0.0005096695154115458,
      -0.0011927539118428156, 0.002890510331034267, -0.0073855510286719986, 0.02058080842778038, -0.0673523010531981,
      0.32246703342411326, 0.42278433509846713);
#endif
  return __x < 1.5f ? __wp_subtract(__wp_product(__t, __slope), __wp_log(__x)).__hi : __t * __slope;
}

__WP_FUNCTION __WP_T __WP_F(tgamma)(__WP_T __x) {
  if (__x == 0 || !(__x < 172)) return __x == 0 ? 1 / __x : __x * __WP_INFINITY;
  if (__x < 0 && __WP_F(trunc)(__x) == __x) return __WP_NAN;
  if (__wp_abs(__x) < 0x1p-60f) return 1 / __x;
  return __wp_signed(__wp_exp(__wp_log_abs_gamma(__x), 1), __x > 0 ? 1 : __WP_F(sinpi)(__x));
}
