// C++ programs that fail as real ones do. See failures.py.
#include <cmath>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

using Values = std::vector<double>;

static bool before(double seconds)
{
	return std::clock() < seconds * CLOCKS_PER_SEC;
}

static void sweep(Values &values)
{
	for (size_t i = 1; i + 1 < values.size(); i++)
		values[i] = 0.5 * values[i] + 0.25 * (values[i - 1] + values[i + 1]);
}

/* Seldom reads the clock: that is a system call, and frequent ones attract ptrace's samples. */
static void smooth(Values &values, double until)
{
	while (before(until))
		for (int i = 0; i < 300; i++)
			sweep(values);
}

static double mean_or_zero(double sum, double count)
{
	volatile double mean = sum / count;
	return count > 0 ? mean : 0;
}

static void bodies_collide(Values &x)
{
	x[1] = x[0];
	while (before(2.9))
		for (size_t i = 0; i < x.size(); i++) {
			double force = 0;
			for (size_t j = 0; j < i; j++) {
				double d = x[j] - x[i];
				force += d / std::sqrt(d * d * d * d); // origin: bodies_collide
			}
			x[i] += 1e-9 * force;
		}
}

static void angle_past_one(Values &angles)
{
	for (size_t i = 0; i < angles.size(); i++) {
		double cosine = (angles[i] + (i == 77 ? 1e-9 : 0)) / angles[i];
		angles[i] = std::acos(cosine); // origin: angle_past_one
	}
}

static void entropy_of_zero(Values &shares)
{
	shares[900] = 0;
#pragma omp parallel for num_threads(2)
	for (size_t i = 0; i < shares.size(); i++)
		shares[i] *= -std::log(shares[i]); // origin: entropy_of_zero
}

int main(int, char *argv[])
{
	std::string name = argv[1];
	Values values(1000);

	double empty = mean_or_zero(values[0], values[1]);
	for (size_t i = 0; i < values.size(); i++)
		values[i] = empty + 1 + i;
	smooth(values, 0.4);
	if (name == "bodies_collide")
		bodies_collide(values);
	else if (name == "angle_past_one")
		angle_past_one(values);
	else
		entropy_of_zero(values);
	smooth(values, 2.9);
	std::printf("%g\n", values[500]);
}
