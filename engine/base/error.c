#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void ef_set_error(ef_error *error, ef_error_code code, uint32_t position, const char *format, ...) {
  if (ef_failed(error)) {
    return;
  }
  error->code = code;
  error->position = position;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
}
