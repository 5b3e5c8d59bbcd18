/* Built in place of backends.c where vecmond knows neither the registers nor the instructions. */
#include "collectors/registers/backend.h"

const struct backend_set native_backends = { 0 };
