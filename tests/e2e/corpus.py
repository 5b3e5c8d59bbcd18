"""Real programs, healthy and sick. Each runs until it is ended, or for five minutes or more.
With BRIEF in its environment, a healthy one does a little of its work and prints the result."""

import platform
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from harness import CPU_FLAGS, PYTHON

PROGRAMS = Path(__file__).with_name("programs")
NUMERIC = PROGRAMS / "numeric.py"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
X86 = platform.machine() == "x86_64"


@dataclass
class Run:
    command: list
    kind: str = ""  # Empty for a healthy run.
    object: str = ""  # A part of the site's path.
    severity: str = "warning"  # At least, on a CPU where the fault has a penalty.
    env: dict = field(default_factory=dict)
    runs_here: bool = True
    build: list = field(default_factory=list)  # A command to run first.
    changes: bool = False  # Its second part starts when the file `later` appears.
    may_be_unknown: bool = False  # The samples cannot prove it healthy.
    warm_up: float = 1  # CPU seconds until its work is steady; in Python, from its "ready".
    recorded: float = 3  # CPU seconds of steady work. One that seldom computes needs more.
    brief: list = field(default_factory=list)  # For a program that does not heed BRIEF.


def cases_of(*command):
    return lambda case, *fault, **options: Run([*command, case], *fault, **options)


numeric = cases_of(PYTHON, NUMERIC)
tables = cases_of(PYTHON, "-B", PROGRAMS / "tables.py")
networks = cases_of(PYTHON, "-B", PROGRAMS / "networks.py")
statistics = cases_of("Rscript", PROGRAMS / "statistics.R")
waves = cases_of("octave-cli", PROGRAMS / "waves.m")
orbits = cases_of("java", PROGRAMS / "Orbits.java")


def diffusion(ranks, case, *fault):
    return Run(["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca",
                "btl", "self,vader", "-n", ranks, "./diffusion", case], *fault,
               build=["mpifort", "-O3", "-march=native", "-o", "diffusion",
                      PROGRAMS / "diffusion.f90"])


def ffmpeg(source, *options, fault=()):
    def command(seconds, sink):
        return ["ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", source, "-t", seconds,
                "-threads", "1", *options, "-f", sink, "-"]
    return Run(command(36000, "null"), *fault, brief=command(3, "framemd5"))


def sox(*effects, fault=()):
    return Run(["sox", "-r", "48000", "-n", "-n", *effects], *fault,
               brief=["sox", "-R", "-r", "48000", "-n", "-t", "dat", "-", *effects, "trim", 0, 1])


def lua(interpreter, start, each_round=""):
    return [interpreter, "-e", f"local x, k = {start}, 0.5 repeat {each_round} "
            "for i = 1, 1e6 do x = x * k + x * k end "
            "until os.clock() > 300 or os.getenv('BRIEF') print(x)"]


def node_loop(start, step, result):
    return ["node", "-e", f"{start}; const steps = process.env.BRIEF ? 50 : Infinity; "
            f"for (let s = 0; s < steps && process.uptime() < 300; s++) {step}; "
            f"console.log({result});"]


def node(start):
    return node_loop(
        f"const a = new Float64Array(1000).fill({start}); "
        "function step() { for (let i = 0; i < 1000; i++) a[i] = a[i] * 0.5 + a[i] / 2; }",
        "for (let n = 0; n < 1000; n++) step()", "a")


def awk(start):
    return ["gawk", f"BEGIN {{ x = {start}; for (;;) x = (((x / 3) * 3) / 7) * 7 }}"]


def shell(text):
    return ["sh", "-c", text]


VIDEO = "testsrc2=size=640x360"
NOISE = "anoisesrc=seed=1"
FILTERS = ["lowpass", "300"] * 8
AVX = X86 and "avx2" in CPU_FLAGS

HEALTHY = {
    "openblas-dgemm": numeric("matmul"),
    "numpy-heat-equation": numeric("heat"),
    "numpy-svd": numeric("svd"),
    "numpy-sort-with-nan": numeric("sort-with-nan"),
    "numpy-50%-missing": numeric("missing-50"),
    "numpy-masked-softmax": numeric("masked-softmax"),
    "numpy-adds-subnormals": numeric("add-subnormal"),
    "scipy-iir": numeric("iir"),
    "scipy-fft": numeric("fft"),
    "scipy-shortest-paths": numeric("shortest-paths"),
    "cpython": numeric("interpreted"),
    "ffmpeg-x264": ffmpeg(VIDEO, "-c:v", "libx264"),
    "ffmpeg-mp3": ffmpeg(NOISE, "-c:a", "libmp3lame"),
    "ffmpeg-opus": ffmpeg(NOISE, "-c:a", "libopus"),
    "sox-filters": sox("synth", "360000", "sine", "200", *FILTERS),
    "openssl-aes-gcm": Run(
        ["openssl", "speed", "-seconds", "300", "-evp", "aes-256-gcm"],
        brief=shell("seq 2000000 | openssl mac -cipher aes-256-gcm -macopt hexiv:01 "
                    f"-macopt hexkey:{'2a' * 32} gmac")),
    "xz": Run(shell("exec xz -c < /dev/urandom"), brief=shell("seq 100000 | xz | cksum")),
    "luajit": Run(lua("luajit", 1)),
    "node": Run(node(1)),
    "numpy-logistic-of-missing": numeric("logistic"),
    "numpy-empty-bins": numeric("empty-bins"),
    "numpy-rays-that-miss": numeric("rays"),
    "numpy-entropy-with-zeros": numeric("entropy"),
    "numpy-tiles-of-no-data": tables("tiles"),
    "pandas-90%-missing": tables("scores-90"),
    "pandas-returns": tables("returns"),
    "sklearn-10%-missing": tables("regression-10"),
    "sklearn-holes-later": tables("regression-holes-later", changes=True),
    "sklearn-clusters": tables("clusters"),
    "xgboost-40%-missing": tables("boosting"),
    "gdal-island": tables("island"),
    "pytorch-causal-mask": networks("causal"),
    "pytorch-padding-mask": networks("scoring"),
    "pytorch-convolutions": networks("convolutions"),
    "r-survey": statistics("survey"),
    "r-sums-of-missing": statistics("sums"),
    "r-models": statistics("models"),
    "octave-waves": waves("stable"),
    "octave-gaps": waves("gaps"),
    "fortran-mpi": diffusion(1, "stable"),
    "java-orbits": orbits("0.01", warm_up=2.5),
}

SICK = {
    "openblas-nan": numeric("matmul-nan", "nan", "openblas", "critical"),
    "openblas-overflow": numeric("matmul-overflow", "inf", "openblas"),
    "openblas-subnormal": numeric("matmul-subnormal", "denormal", "openblas", "critical"),
    "numpy-heat-diverged": numeric("heat-diverged", "nan", "_multiarray_umath", "critical"),
    "numpy-subnormal": numeric("multiply-subnormal", "denormal", "_multiarray_umath", "info"),
    "scipy-iir-subnormal": numeric("iir-subnormal", "denormal", "_sosfilt"),
    # Few samples catch an interpreter in arithmetic. With so few, NaNs must last 20 s to alert.
    "cpython-nan": numeric("interpreted-nan", "nan", "python3", "critical", recorded=40),
    "numpy-fast-math-library": numeric("matmul-loads-library", "fp-mode", "libfastmath",
                                       env={"LIBRARY": "./libfastmath.so"}, warm_up=2),
    "lua-dirty-upper": Run(lua("lua5.4", 1, 'package.loadlib("./libdirty.so", "work")()'),
                           "dirty-upper", "lua5.4", runs_here=AVX),
    "sox-subnormal-tail": sox("synth", "0.1", "sine", "200", "pad", "0", "360000", *FILTERS,
                              fault=("denormal", "libsox", "info")),
    "ffmpeg-nan-audio": ffmpeg("aevalsrc=0/0:d=1,aloop=-1:44100", "-af", ",".join(["lowpass"] * 12),
                               fault=("nan", "libavfilter", "critical")),
    "lua-nan": Run(lua("lua5.4", "0/0"), "nan", "lua5.4", "critical"),
    "luajit-nan": Run(lua("luajit", "0/0"), "nan", "[anon]", "critical"),
    "luajit-subnormal": Run(lua("luajit", "1e-310"), "denormal", "[anon]"),
    "node-nan": Run(node("NaN"), "nan", "[anon]", "critical"),
    "gawk-nan": Run(awk("log(-1)"), "nan", "gawk", "critical"),
    "scipy-stuck-solver": numeric("stuck-solver", "nan", "", "critical", recorded=10),
    "numpy-overflowed": numeric("overflowed", "inf", "_multiarray_umath"),
    "pytorch-diverged": networks("causal-diverged", "nan", "", "critical"),
    "pytorch-hole-in-input": networks("perceptron-hole", "nan", "", "critical"),
    "pytorch-empty-row-later": networks("scoring-empty-row-later", "nan", changes=True),
    "r-diverged": statistics("descent-diverged", "nan", "", "critical"),
    "octave-unstable": waves("unstable", "nan", "", "critical"),
    "fortran-a-third-unstable": diffusion(1, "two-layers", "nan", "diffusion"),
    "fortran-mpi-one-rank": diffusion(3, "one-rank", "nan", "diffusion", "critical"),
    "java-orbits-nan": orbits("0", "nan", "[anon]", "critical", warm_up=2.5),
}

held_out = cases_of(PYTHON, "-B", PROGRAMS / "held_out.py")


def r_loop(start, step, *fault):
    def command(work):
        return ["Rscript", "-e", f"set.seed(7); {start}; {work}"]
    return Run(command(f"while (proc.time()[[3]] < 300) {step}"), *fault,
               brief=command(f"dput(unlist(head({step}, 2)), control = 'hexNumeric')"))


def octave_loop(start, step, *fault):
    """The step leaves its result in y."""
    def command(work):
        return ["octave-cli", "--eval", f"rand('state', 7); {start}; {work}"]
    return Run(command(f"tic; while toc < 300, {step}; end"), *fault,
               brief=command(f"{step}; printf('%.17g ', y)"))


def particles(case, *fault):
    return Run(["./particles", case], *fault,
               build=["gfortran", "-O2", "-o", "particles", PROGRAMS / "particles.f90"])


def lorenz(step, *fault):
    return Run(["pypy3", "-c", f"""def orbit(h, x=1.0, y=1.0, z=1.0):
        import os
        for _ in range(10**7 if "BRIEF" in os.environ else 10**11):
            x, y, z = x + h * 10 * (y - x), y + h * (x * (28 - z) - y), z + h * (x * y - 2.7 * z)
        return x\nprint(orbit({step}))"""], *fault)


def escape_times(bail_out, *fault):
    return Run(node_loop("let sum = 0",
                         "for (let c = 0.3; c < 1; c += 0.01) { let x = 0, y = 0; "
                         f"for (let n = 0; n < 5000 && !(x * x + y * y > {bail_out}); n++) "
                         "[x, y] = [x * x - y * y + c, 2 * x * y + 0.6]; sum += x; }", "sum"),
               *fault)


# Written after the rules were frozen, to see how they do on programs that did not shape them.
HELD_OUT = {
    "sklearn-knn-imputer": held_out("neighbours"),
    "sklearn-trees-50%-missing": held_out("boosted-trees"),
    "sklearn-mixture": held_out("mixture"),
    "pandas-sensors": held_out("sensors"),
    "pandas-rates-of-nothing": held_out("conversion-rates"),
    "numpy-land-mask": held_out("ocean"),
    "scipy-linear-program": held_out("planning"),
    "scipy-trial-steps": held_out("fitting"),
    "pytorch-lstm-ctc": held_out("speech"),
    "pytorch-embedding": held_out("embedding"),
    "gdal-mosaic-edge": held_out("mosaic"),
    "r-arima-with-gaps": r_loop("x <- replace(cumsum(rnorm(3000)), sample(3000, 900), NA)",
                                "arima(x, c(2, 1, 1))"),
    "r-distances-with-gaps": r_loop("x <- matrix(replace(rnorm(4e4), sample(4e4, 8e3), NA), 800)",
                                    "hclust(dist(x))"),
    "r-logs-of-negatives": r_loop("x <- rnorm(1e5, 1)",
                                  "mean(suppressWarnings(log(x)) * 2, na.rm = TRUE)"),
    "octave-eigenvalues": octave_loop("a = rand(200)", "y = [eig(a), expm(a / 200)]"),
    "octave-outside-the-grid": octave_loop("x = 0:999; q = rand(1, 1e5) * 2000",
                                           "y = interp1(x, sin(x), q) .^ 2 * 3 + 1"),
    "fortran-particles": particles("apart"),
    "pypy-lorenz": lorenz(0.001),
    "node-escape-times": escape_times(4),
    "ffmpeg-loudness": ffmpeg(NOISE, "-af", "afftdn,loudnorm"),
    "sox-reverb": sox("synth", "360000", "pinknoise", "gain", "-9", "reverb", "rate", "44100"),
    "pytorch-root-of-zero": held_out("embedding-no-epsilon", "nan"),
    "numpy-empty-row": held_out("factorisation", "nan"),
    "scipy-never-normalised": held_out("power-iteration", "inf"),
    "numpy-spectral-unstable": held_out("spectral", "nan"),
    "numpy-lost-reading": held_out("tracking", "nan"),
    "r-unscaled-transform": r_loop("x <- rnorm(1e5)",
                                   "x <- Re(fft(fft(x), inverse = TRUE))", "nan"),
    "r-jacobi-diverged": r_loop("a <- matrix(rnorm(25e4), 500); x <- rep(1, 500)",
                                "x <- x + (1 - a %*% x) / diag(a)", "nan"),
    "octave-inverse-diverged": octave_loop("a = rand(200); y = a", "y = 2 * y - y * a * y", "inf"),
    "fortran-atoms-overlap": particles("overlap", "nan"),
    "pypy-lorenz-diverged": lorenz(0.1, "nan"),
    "node-no-bail-out": escape_times("Infinity", "nan"),
    "ffmpeg-unstable-biquad": ffmpeg(NOISE, "-af", ",".join(
        ["biquad=b0=1:a0=1:a1=-1.9:a2=1.1:precision=f64"] * 8), fault=["nan"]),
    "luajit-compound-overflow": Run(["luajit", "-e", "local x = 1 while os.clock() < 300 do "
                                     "for i = 1, 1e6 do x = x * 1.01 + 1 end end print(x)"], "inf"),
}
for name, run in HELD_OUT.items():
    (SICK if run.kind else HEALTHY)[name] = run

on_purpose = cases_of(PYTHON, "-B", PROGRAMS / "on_purpose.py")
VECTORISE = ["-O3", "-fno-math-errno", *["-mavx2", "-mfma"] * AVX]


def compiled(compiler, source, *flags):
    build = [compiler, *VECTORISE, *flags, "-o", "on_purpose", PROGRAMS / source, "-lm"]
    return lambda case, **options: Run(["./on_purpose", case], build=build, warm_up=0.1, **options)


clang = compiled("clang", "on_purpose.c")
gcc = compiled("gcc", "on_purpose.c", "-fno-trapping-math")
gfortran = compiled("gfortran", "on_purpose.f90")

# Correct programs that make NaNs or infinities on purpose. None may get a warning, but the samples
# cannot prove all of them healthy.
ON_PURPOSE = {
    "clang-guarded-division": clang("guarded-division"),
    "gcc-guarded-root": gcc("guarded-root"),
    "gcc-random-search": gcc("random-search"),
    "fortran-dry-cells": gfortran("dry-cells"),
    "numba-guarded-division": on_purpose("numba-guarded"),
    "numpy-calibration": on_purpose("calibration"),
    "numpy-slow-calibration": on_purpose("slow-calibration", recorded=6),
    "numpy-guarded-later": on_purpose("guarded-later", changes=True),
    "numpy-metropolis": on_purpose("metropolis"),
    "numpy-negated-gaps": on_purpose("negated-gaps"),
    "numpy-stored-ratios": on_purpose("stored-ratios"),
    "numpy-clouds-later": on_purpose("clouds-later", changes=True),
    # Written after the rules on lasting NaNs were frozen.
    "clang-slabs": clang("slabs"),
    "gcc-newton-starts": gcc("newton-starts"),
    "clang-escape-without-test": clang("escape-without-test"),
    "fortran-step-search": gfortran("step-search"),
    "fortran-out-of-reach": gfortran("out-of-reach"),
    "numba-annealing": on_purpose("numba-annealing"),
    "numba-ensemble": on_purpose("numba-ensemble"),
    "numpy-network-search": on_purpose("network-search"),
    "numpy-constant-columns": on_purpose("constant-columns"),
    "numpy-forward-algorithm": on_purpose("forward-algorithm"),
    "numpy-growth-rates": on_purpose("growth-rates"),
}

# Faults that samples cannot tell from work on purpose. They must never be called healthy.
DOUBTFUL = {
    "numpy-fill-value": on_purpose("fill-value"),
    "numpy-stuck-metropolis": on_purpose("stuck-metropolis"),
}

for run in *ON_PURPOSE.values(), *DOUBTFUL.values():
    run.may_be_unknown = True

SICK["numpy-empty-rows-later"] = on_purpose("empty-rows-later", "nan", changes=True)
SICK["fortran-checkerboard"] = Run(
    ["./jacobi"], "nan", "jacobi", warm_up=0.2, recorded=2,
    build=["gfortran", "-O3", "-o", "jacobi", PROGRAMS / "jacobi.f90"])
RUNS = {**HEALTHY, **ON_PURPOSE, **DOUBTFUL, **SICK}


def build_libraries(folder):
    """Two libraries with the faults that real ones have shipped with."""
    def build(name, source, *flags):
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", folder / name, "-x", "c", "-", *flags],
                       input=source, text=True, check=True)

    # From version 13 on, gcc adds this start-up file to a shared library only when told to.
    start_up = subprocess.check_output(["gcc", "-print-file-name=crtfastmath.o"], text=True)
    build("libfastmath.so", "int answer;", "-x", "none", start_up.strip())
    if AVX:
        # AMD's CPUs call upper halves that hold zeros unused.
        build("libdirty.so", """int work(void) {
            for (int i = 0; i < 200000; i++)
                __asm__ volatile("vpcmpeqd %ymm15, %ymm15, %ymm15;"
                                 ".rept 32; vpor %ymm15, %ymm15, %ymm15; .endr");
            return 0;
        }""")
