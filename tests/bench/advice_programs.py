"""The programs whose advice is followed."""

from advice_owners import Installed, Julia, Loops, Numba, OnGsl, Source
from harness import PYTHON
from speed_programs import LOOPS, SCALAR, reference_blas

AXPY = "EACH y[i] = 0.5 * y[i] + x[i];"
MORE_LOOPS = {
    "stencil": (SCALAR, "float", 4096, "EACH y[i] = 0.25f * (x[i] + x[i + 2]) + 0.5f * x[i + 1];"),
    "distance": (SCALAR, "double", 2048, """
        double s = 0; SUM EACH s += (x[i] - y[i]) * (x[i] - y[i]); y[0] = s / 1e9;"""),
    "logs": (SCALAR, "double", 1024, "EACH y[i] = x[i] * log(x[i] + 1);"),
    "ratios": (SCALAR, "float", 2048, "EACH y[i] = (x[i] + 1) / (x[i + 1] * x[i + 1] + 2);"),
    "waves": ("-O3", "float", 2048, """
        EACH y[i] = 0.9f * y[i] + 0.1f * (x[i] - 2 * x[i + 1] + x[i + 2]) * x[i];"""),
    "gravity": (SCALAR, "float", 2048, """
        float s = 0; SUM EACH s += x[i + 1] / sqrtf(x[i] * x[i] + 0.01f); y[0] = s;"""),
    "second_cache": (SCALAR, "double", 1 << 14, AXPY),
    "last_cache": (SCALAR, "double", 1 << 18, AXPY),
    "poly_of_much": (SCALAR, "double", 1 << 23, "EACH y[i] = POLY(POLY(x[i] / 4) / 4);"),
    "jacobi": ("-O2", "double", 1 << 16, """
        TO(i, n / 256 - 2) TO(j, n / 256 - 2) { long k = 256 * i + j + 257;
            y[k] = 0.25 * (x[k - 1] + x[k + 1] + x[k - 256] + x[k + 256]); }"""),
    "product": ("-O2", "double", 1 << 16, """
        long m = sqrt(n);
        TO(i, m) TO(k, m) TO(j, m) y[m * i + j] += x[m * i + k] * x[m * k + j];"""),
    "product_by_columns": ("-O2", "double", 90000, """
        long m = sqrt(n);
        TO(i, m) NEST(TO(j, m), TO(k, m)) y[m * i + j] += x[m * i + k] * x[m * k + j];"""),
    "short_rows": ("-O2", "double", 1600, """
        long m = sqrt(n);
        TO(i, m) { double s = 0; SUM TO(j, m) s += x[m * i + j] * x[j]; y[i] = s; }"""),
    "particles": ("-O2", "double", 1536, """
        TO(i, n / 3) { const double *p = x + 3 * i;
            y[i] = 1 / sqrt(p[0] * p[0] + p[1] * p[1] + p[2] * p[2]); }"""),
    "complex_product": ("-O2", "float", 2048, """
        TO(i, n / 2) { y[2 * i] = x[2 * i] * 0.6f - x[2 * i + 1] * 0.8f;
                       y[2 * i + 1] = x[2 * i] * 0.8f + x[2 * i + 1] * 0.6f; }"""),
    "mixed": ("-O2", "float", 4096, "double s = 0; SUM EACH s += 0.3 * x[i] * x[i]; y[0] = s;"),
    "midpoints": ("-O2", "double", 4096, """
        double s = 0;
        SUM for (int i = 0; i < (int)n; i++) s += 4 / (1 + 1e-8 * i * i); y[0] = s;"""),
    "gaussians": ("-O2", "double", 1024, """
        double s = 0; SUM EACH s += exp(-x[i] * x[i]); y[0] = s;"""),
    "powers": ("-O2", "double", 1024, "EACH y[i] = pow(x[i], 1.4);"),
    "logistic": ("-O2", "float", 1024, "EACH y[i] = 1 / (1 + expf(-x[i]));"),
    "half_width": ("-O3 -mavx2 -mfma", "float", 2048, "EACH y[i] = POLY((double)x[i]);"),
    "debug_sum": ("-O0", "double", 1024, "double s = 0; EACH s += x[i] * x[i]; y[0] = s;"),
    "debug_poly": ("-O0", "double", 1024, "EACH y[i] = POLY(x[i]);"),
    "extended_sum": ("-O2", "double", 1024, "wide s = 0; EACH s += (wide)x[i] * x[i]; y[0] = s;"),
    # No flag helps these.
    "newton": (SCALAR, "double", 4096, "double s = 1; EACH s = 0.5 * (s + x[i] / s); y[0] = s;"),
    "deposit": (SCALAR, "double", 4096, "EACH y[INDEX(i)] += 0.5 * x[i] * x[i];"),
    "lookup": (SCALAR, "double", 4096, "EACH y[i] = 0.5 * x[INDEX(i)] + x[i];"),
    "scale": ("-O3", "double", 1 << 24, "EACH y[i] = 1.5 * x[i] + 1;"),
    "escape": (SCALAR, "double", 1024, """
        EACH { double z = 0; while (z < 40) z = z * z / 64 + z + x[i] / 2; y[i] = z; }"""),
    "generator": ("-O2", "double", 1024, """
        unsigned long r = n; EACH { r = r * 6364136223846793005 + 1;
                                    y[i] = POLY((long)(r >> 11) * 0x1p-53); }"""),
    "pendulum": ("-O2", "double", 1024, """
        double a = 1, v = 0; EACH { v += 0.01 * cos(a); y[i] = a += 0.01 * v; }"""),
}


def loop(name, loops=LOOPS | MORE_LOOPS):
    return Loops(loops, {name: 1})


def fortran(statement):
    return Source("gfortran", "-O1", f"""
        subroutine step(x, y, n)
          real(8) x(n + 2), y(n), s
          s = 0
#ifdef FOLLOW
          !$omp simd reduction(+:s)
#endif
          do i = 1, n; {statement}; end do
          y(1) = s / 1e9
        end
        real(8) :: x(1026) = 1.5, y(1024) = 1
        character(20) word
        call getarg(1, word); read (word, *) calls; n = 1023 + iargc()
        do i = 1, nint(calls); call step(x, y, n); end do
        print *, y(2)
        end""")


def eigen(flags, setup, statement):
    return Source("g++", flags, f"""
        #include <Eigen/Core>
        using namespace Eigen;
        int main(int, char **word) {{
            {setup};
            for (long left = atol(word[1]); left--;) {{ {statement}; asm("" ::: "memory"); }}
            return a(0) == 12345;
        }}""")


def gsl(size, statement):
    return OnGsl("gcc", "-O2", f"""
        #include <gsl/gsl_blas.h>
        #include <gsl/gsl_linalg.h>
        int main(int count, char **word) {{
            gsl_matrix *a = gsl_matrix_alloc({size}, {size}), *b = gsl_matrix_alloc({size}, {size});
            for (long i = 0; i < {size} * {size}; i++) a->data[i] = drand48();
            for (long i = 0; i < {size}; i++) a->data[i * {size} + i] += {size};
            for (long left = atol(word[1]); left--;) {{ {statement}; }}
        }}""")


def numpy(statement, size, times, dtype="f8"):
    return [PYTHON, "-c", f"import numpy as n; a = n.random.rand({size}, {size}).astype('{dtype}')"
            f"\nfor _ in range({times}): {statement}"]


def core_type(name):
    return lambda: {"OPENBLAS_CORETYPE": name}


def r_on_reference_blas():
    return {"R_LD_LIBRARY_PATH": reference_blas()["LD_LIBRARY_PATH"] + ":/usr/lib/R/lib"}


def in_r(code, slow=r_on_reference_blas):
    return Installed(["Rscript", "-e", "set.seed(1); " + code], slow)


def in_octave(code, slow):
    return Installed(["octave-cli", "--eval", code], slow)


TUNED = {name: loop(name) for name in LOOPS | MORE_LOOPS
         if name not in ("native", "integer", "uneven")} | {
    "triad-and-poly": Loops(LOOPS, {"triad": 0.6, "poly": 0.4}),
    "fortran-sum": fortran("s = s + x(i) * y(i)"),
    "fortran-exp": fortran("y(i) = exp(-x(i))"),
    "eigen-product": eigen("-O2", "MatrixXd a = MatrixXd::Random(400, 400), b = a",
                           "a.noalias() = b * b"),
    "eigen-debug": eigen("-O0", "ArrayXd a = ArrayXd::Random(1000), b = a", "a = 0.5 * a + b"),
    "gsl-product": gsl(400, "gsl_blas_dgemm(CblasNoTrans, CblasNoTrans, 1, a, a, 0, b)"),
    "numba-sum": Numba(" s = 0.0\n for i in range(len(x)): s += x[i] * y[i]\n return s", 120_000),
    "numpy-matmul": Installed(numpy("a @ a", 600, 25, "f4"), reference_blas),
    "numpy-solve": Installed(numpy("n.linalg.solve(a, a)", 1000, 2), reference_blas),
    "numpy-prescott": Installed(numpy("a @ a", 1000, 15), core_type("Prescott")),
    "numpy-cholesky": Installed(numpy("n.linalg.cholesky(a + 1500 * n.eye(1500))", 1500, 4),
                                reference_blas),
    "numpy-sandybridge": Installed(numpy("a @ a", 1200, 30, "f4"), core_type("Sandybridge")),
    "numpy-eigh": Installed(numpy("n.linalg.eigh(a)", 800, 2), reference_blas),
    "r-crossprod": in_r("a = matrix(runif(1e6), 1e3); for (i in 1:5) crossprod(a)"),
    "r-glm": in_r("x = matrix(rnorm(2e6), 2e4); y = rbinom(2e4, 1, 0.5); "
                  "for (i in 1:3) glm.fit(x, y, family = binomial())"),
    "r-solve": in_r("a = matrix(runif(1e6), 1e3); for (i in 1:3) solve(a)"),
    "octave-inv": in_octave("a = rand(1200); for i = 1:6 inv(a); end", core_type("Nehalem")),
    "octave-product": in_octave("a = rand(800); for i = 1:8 a * a; end", reference_blas),
}

# From here on, all were written after the tuning had ended.
NEW_LOOPS = {
    "heat_3d": ("-O2", "double", 1 << 18, """
        long m = cbrt(n + 1), p = m * m;
        TO(i, m - 2) TO(j, m - 2) TO(k, m - 2) { long c = p * (i + 1) + m * (j + 1) + k + 1;
            y[c] = 0.4 * x[c] + 0.1 * (x[c - 1] + x[c + 1] + x[c - m] + x[c + m] + x[c - p]
                                       + x[c + p]); }"""),
    "pair_energy": ("-O2", "double", 3000, """
        long m = n / 3; double s = 0;
        SUM TO(i, m) { double a = x[i] - 0.2, b = x[m + i] - 0.3, c = x[2 * m + i] - 0.4;
            double r = 1 / (a * a + b * b + c * c), r6 = r * r * r; s += r6 * (r6 - 1); }
        y[0] = s;"""),
    "filter": ("-O2", "float", 4096, """
        long taps = n / 32;
        TO(i, n - taps) { float s = 0; SUM TO(k, taps) s += x[i + k] * x[k]; y[i] = s; }"""),
    "activation": ("-O2", "double", 2048, """
        EACH y[i] = 0.5 * x[i] * (1 + tanh(0.8 * (x[i] + 0.04 * x[i] * x[i] * x[i])));"""),
    "variances": ("-O2", "float", 1 << 20, """
        long m = sqrt(n);
        NEST(TO(j, m), TO(i, m)) y[j] += (x[m * i + j] - 2) * (x[m * i + j] - 2) * 1e-9f;"""),
    # No flag helps these.
    "sparse_rows": ("-O2", "double", 1 << 15, """
        long m = n / 4096 - 1;
        TO(i, n / 8) { double s = 0; TO(k, m) s += x[8 * i + k] * x[INDEX(8 * i + k)];
                       y[i] = s; }"""),
    "histogram": ("-O2", "double", 8192, "EACH y[(long)(x[i] * x[i] * 40 + 0.5)] += x[i];"),
    "fraction": ("-O2", "double", 4096, "double s = 1; EACH y[i] = s = x[i] / (1 + s);"),
    "add_arrays": ("-O2", "float", 30_000_000, "EACH y[i] += x[i];"),
    "walk": ("-O2", "double", 1024, """
        double s = 0;
        EACH { double d = drand48() - 0.5; if (drand48() < exp(-d * (2 * s + d))) s += d; }
        y[0] = s;"""),
}


def python(code):
    return [PYTHON, "-c", "import numpy as n\nrandom = n.random.default_rng(1).random\n" + code]


HELD_OUT = {name: loop(name, NEW_LOOPS) for name in NEW_LOOPS} | {
    "fortran-speed": fortran("y(i) = sqrt(x(i)**2 + x(i + 1)**2) * 0.5d0"),
    "eigen-arrays": eigen("-O2", "ArrayXf a = ArrayXf::Random(2000), b = a",
                          "a = (b * b + 1).sqrt() * b.exp()"),
    "gsl-cholesky": gsl(700, "gsl_matrix_memcpy(b, a); gsl_linalg_cholesky_decomp1(b)"),
    "numba-chi-square": Numba(" s = 0.0\n for i in range(len(x)): s += (x[i] - y[i])**2 / "
                              "(x[i] + y[i] + 1)\n return s", 70_000),
    "julia-moments": Julia("s += x[i] * x[i] * x[i]", 400_000),
    "sklearn-pca": Installed(python(
        "from sklearn.decomposition import PCA\n"
        "PCA(50, svd_solver='full').fit(random((4000, 600)))"), reference_blas),
    "sklearn-ridge": Installed(python(
        "from sklearn.kernel_ridge import KernelRidge\n"
        "KernelRidge().fit(random((2200, 400)), random(2200))"), reference_blas),
    "scipy-expm": Installed(python(
        "from scipy.linalg import expm\nfor _ in range(6): expm(random((700, 700)) / 50)"),
        core_type("Nehalem")),
    "numpy-qr": Installed(numpy("n.linalg.qr(a)", 1100, 2), reference_blas),
    "numpy-small-products": Installed(numpy("a @ a", 40, 60_000), reference_blas),
    "numpy-power-method": Installed(numpy("a @ a[0]", 300, 40_000), reference_blas),
    "r-svd": in_r("a = matrix(runif(49e4), 700); s = svd(a)"),
    "r-kriging": in_r("d = exp(-as.matrix(dist(runif(1500)))) + diag(1500); "
                      "for (i in 1:2) k = chol2inv(chol(d))"),
    "octave-complex": in_octave("a = rand(600) + i * rand(600); for k = 1:20 a * a; end",
                                core_type("Prescott")),
    "octave-least-squares": in_octave("a = rand(3000, 700); for k = 1:2 a \\ a(:, 1); end",
                                      reference_blas),
    # No library helps these.
    "scipy-filter": Installed(python(
        "from scipy.signal import butter, sosfilt\nx, s = random(10**6), butter(8, 0.1, "
        "output='sos')\nfor _ in range(200): sosfilt(s, x)"), dict),
    "r-arima": in_r("x = arima.sim(list(ar = 0.7), 1e5); for (i in 1:2) arima(x, c(2, 0, 2))",
                    dict),
}
PROGRAMS = TUNED | HELD_OUT
