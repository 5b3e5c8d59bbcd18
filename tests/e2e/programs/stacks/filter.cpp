// Computes NaNs in Eigen's templates, compiled into this program, until it is ended.
#include <Eigen/Dense>

namespace tracking {

template <typename Matrix> struct Filter {
	Matrix state, next;

	void predict()
	{
		next.noalias() = state * state; // predict
		state.swap(next);
	}
};

} // namespace tracking

int main(int argc, char **)
{
	double zero = argc - 1;
	tracking::Filter<Eigen::MatrixXd> filter{ Eigen::MatrixXd::Constant(300, 300, zero / zero), {} };

	for (;;)
		filter.predict();
}
