#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

enum {
  LONGEST_NUMBER = 400,
  SAFE_DIGITS = 15,
  ROUND_TRIP_DIGITS = 17,
  PLAIN_DECIMALS = 9
};

#define SAFE_DIGITS_END UINT64_C(1000000000000000)
#define NINETEEN_DIGITS UINT64_C(1000000000000000000)

const double ef_powers_of_ten[EF_EXACT_POWERS_OF_TEN] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                         1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                         1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static uint32_t read_digits(ef_bytes text, uint32_t at, bool is_fraction, ef_decimal *decimal) {
  for (; at < text.size && ef_is_digit(text.data[at]); at++) {
    if (decimal->digits < NINETEEN_DIGITS) {
      decimal->digits = decimal->digits * 10 + (text.data[at] - '0');
      decimal->exponent -= is_fraction;
    } else {
      decimal->has_more_digits |= text.data[at] != '0';
      decimal->exponent += !is_fraction;
    }
  }
  return at;
}

EF_MUST_USE static bool read_exponent(ef_bytes text, ef_decimal *decimal) {
  bool negative = text.size > 0 && text.data[0] == '-';
  uint32_t at = negative || (text.size > 0 && text.data[0] == '+');
  if (at == text.size || text.size - at > 4) {
    return false;
  }
  int32_t exponent = 0;
  for (; at < text.size; at++) {
    if (!ef_is_digit(text.data[at])) {
      return false;
    }
    exponent = exponent * 10 + (text.data[at] - '0');
  }
  decimal->exponent += negative ? -exponent : exponent;
  decimal->has_exponent = true;
  return true;
}

bool ef_decimal_parse(ef_bytes text, ef_decimal *decimal) {
  *decimal = (ef_decimal){.text = text};
  if (text.size == 0 || text.size >= LONGEST_NUMBER) {
    return false;
  }
  decimal->negative = text.data[0] == '-';
  uint32_t start = decimal->negative || text.data[0] == '+';
  uint32_t at = read_digits(text, start, false, decimal);
  uint32_t digit_count = at - start;
  decimal->is_padded = text.data[0] == '+' || (digit_count > 1 && text.data[start] == '0');
  decimal->is_whole = at == text.size;
  if (at < text.size && text.data[at] == '.') {
    uint32_t fraction = at + 1;
    at = read_digits(text, fraction, true, decimal);
    digit_count += at - fraction;
  }
  if (digit_count == 0) {
    return false;
  }
  return at == text.size || (ef_lower(text.data[at]) == 'e' && read_exponent(ef_bytes_from(text, at + 1), decimal));
}

bool ef_decimal_to_integer(const ef_decimal *decimal, int64_t *integer) {
  if (!decimal->is_whole || decimal->exponent != 0 || decimal->digits > (uint64_t)INT64_MAX + decimal->negative) {
    return false;
  }
  *integer = (int64_t)(decimal->negative ? 0 - decimal->digits : decimal->digits);
  return true;
}

bool ef_decimal_to_float(const ef_decimal *decimal, double *real) {
  int32_t magnitude = abs(decimal->exponent);
  if (decimal->digits <= (uint64_t)EF_EXACT_INTEGERS && magnitude < EF_EXACT_POWERS_OF_TEN) {
    // Both operands are exact, so the one rounding of this operation is the right one.
    double digits = (double)decimal->digits;
    double value = decimal->exponent < 0 ? digits / ef_powers_of_ten[magnitude] : digits * ef_powers_of_ten[magnitude];
    *real = decimal->negative ? -value : value;
  } else {
    char terminated[LONGEST_NUMBER] = {0};
    memcpy(terminated, decimal->text.data, decimal->text.size);
    *real = strtod(terminated, NULL);
  }
  *real += 0.0; // turns -0 into 0, so that equal floats have equal bits
  return isfinite(*real);
}

static uint64_t without_trailing_zeros(uint64_t digits) {
  while (digits != 0 && digits % 10 == 0) {
    digits /= 10;
  }
  return digits;
}

bool ef_decimal_survives_float(const ef_decimal *decimal) {
  double real = 0;
  if (decimal->has_more_digits || !ef_decimal_to_float(decimal, &real)) {
    return false;
  }
  if (decimal->is_whole) {
    return decimal->exponent == 0 && decimal->digits <= (uint64_t)EF_EXACT_INTEGERS;
  }
  uint64_t digits = without_trailing_zeros(decimal->digits);
  if (digits < SAFE_DIGITS_END) {
    return isnormal(real) || digits == 0;
  }
  char space[EF_NUMBER_TEXT_BYTES];
  int precision = (int)ef_format_integer((int64_t)(digits / 10), space).size;
  (void)snprintf(space, sizeof space, "%.*e", precision, real);
  // At a power of two, the nearest digits may belong to the double below. The written ones are then its only spelling.
  if (strtod(space, NULL) != real) {
    return true;
  }
  ef_decimal printed;
  return ef_decimal_parse(ef_string(space), &printed) && without_trailing_zeros(printed.digits) == digits;
}

bool ef_decimal_is_shortest(const ef_decimal *decimal) {
  ef_bytes text = decimal->text;
  uint8_t last = text.data[text.size - 1];
  bool has_bare_point = text.data[decimal->negative] == '.' || last == '.';
  bool is_negative_zero = decimal->negative && decimal->digits == 0;
  if (decimal->is_padded || decimal->has_exponent || has_bare_point || is_negative_zero) {
    return false;
  }
  return decimal->digits < SAFE_DIGITS_END && decimal->exponent >= -PLAIN_DECIMALS &&
         (decimal->is_whole || last != '0');
}

bool ef_parse_integer(ef_bytes text, int64_t *integer) {
  ef_decimal decimal;
  return ef_decimal_parse(text, &decimal) && ef_decimal_to_integer(&decimal, integer);
}

bool ef_parse_boolean(ef_bytes text, bool *boolean) {
  *boolean = ef_equal_ignoring_case(text, ef_string("true"));
  return *boolean || ef_equal_ignoring_case(text, ef_string("false"));
}

static ef_bytes format_scaled(int64_t scaled, uint32_t scale, char space[EF_NUMBER_TEXT_BYTES]) {
  char *end = space + EF_NUMBER_TEXT_BYTES;
  char *next = end;
  uint64_t digits = scaled < 0 ? 0 - (uint64_t)scaled : (uint64_t)scaled;
  for (uint32_t digit_count = 0; digits > 0 || digit_count <= scale; digit_count++) {
    if (digit_count == scale && scale > 0) {
      *--next = '.';
    }
    *--next = (char)('0' + digits % 10);
    digits /= 10;
  }
  if (scaled < 0) {
    *--next = '-';
  }
  return (ef_bytes){(const uint8_t *)next, (uint32_t)(end - next)};
}

ef_bytes ef_format_integer(int64_t integer, char space[EF_NUMBER_TEXT_BYTES]) {
  return format_scaled(integer, 0, space);
}

ef_bytes ef_format_float(double real, char space[EF_NUMBER_TEXT_BYTES]) {
  for (uint32_t scale = 0; scale <= PLAIN_DECIMALS; scale++) {
    int64_t scaled = 0;
    if (ef_float_to_scaled(real, scale, &scaled)) {
      return format_scaled(scaled, scale, space);
    }
  }
  for (int precision = SAFE_DIGITS;; precision++) {
    (void)snprintf(space, EF_NUMBER_TEXT_BYTES, "%.*g", precision, real);
    if (precision == ROUND_TRIP_DIGITS || strtod(space, NULL) == real) {
      return ef_string(space);
    }
  }
}

bool ef_float_to_scaled(double real, uint32_t scale, int64_t *scaled) {
  double rounded = nearbyint(real * ef_powers_of_ten[scale]);
  if (!(fabs(rounded) < (double)SAFE_DIGITS_END) || rounded / ef_powers_of_ten[scale] != real) {
    return false;
  }
  *scaled = (int64_t)rounded;
  return true;
}
