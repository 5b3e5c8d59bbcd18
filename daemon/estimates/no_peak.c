#include "daemon/estimates/peak.h"

#include <math.h>

double peak_measure(void)
{
	return NAN;
}
