"""Real programs, healthy and sick. Each runs until it is ended, or for five minutes or more."""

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


def ffmpeg(source, *options):
    return ["ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", source, "-t", "36000",
            "-threads", "1", *options, "-f", "null", "-"]


def openssl(*options):
    return ["openssl", "speed", "-seconds", "300", *options]


def sox(*effects):
    return ["sox", "-r", "48000", "-n", "-n", *effects]


def lua(interpreter, start, each_round=""):
    return [interpreter, "-e", f"local x, k = {start}, 0.5 while os.clock() < 300 do {each_round} "
            "for i = 1, 1e6 do x = x * k + x * k end end print(x)"]


def node(start):
    return ["node", "-e", f"const a = new Float64Array(1000).fill({start}); "
            "function step() { for (let i = 0; i < 1000; i++) a[i] = a[i] * 0.5 + a[i] / 2; } "
            "while (process.uptime() < 300) for (let n = 0; n < 1000; n++) step();"]


def awk(start):
    return ["gawk", f"BEGIN {{ x = {start}; for (;;) x = (((x / 3) * 3) / 7) * 7 }}"]


def piped(text):
    return ["sh", "-c", f"exec {text}"]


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
    "ffmpeg-x264": Run(ffmpeg(VIDEO, "-c:v", "libx264")),
    "ffmpeg-mp3": Run(ffmpeg(NOISE, "-c:a", "libmp3lame")),
    "ffmpeg-opus": Run(ffmpeg(NOISE, "-c:a", "libopus")),
    "sox-filters": Run(sox("synth", "360000", "sine", "200", *FILTERS)),
    "openssl-aes-gcm": Run(openssl("-evp", "aes-256-gcm")),
    "xz": Run(piped("xz -c < /dev/urandom")),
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
    "java-orbits": orbits("0.01"),
}

SICK = {
    "openblas-nan": numeric("matmul-nan", "nan", "openblas", "critical"),
    "openblas-overflow": numeric("matmul-overflow", "inf", "openblas"),
    "openblas-subnormal": numeric("matmul-subnormal", "denormal", "openblas", "critical"),
    "numpy-heat-diverged": numeric("heat-diverged", "nan", "_multiarray_umath", "critical"),
    "numpy-subnormal": numeric("multiply-subnormal", "denormal", "_multiarray_umath", "info"),
    "scipy-iir-subnormal": numeric("iir-subnormal", "denormal", "_sosfilt"),
    "cpython-nan": numeric("interpreted-nan", "nan", "python3", "critical"),
    "numpy-fast-math-library": numeric("matmul-loads-library", "fp-mode", "libfastmath",
                                       env={"LIBRARY": "./libfastmath.so"}),
    "lua-dirty-upper": Run(lua("lua5.4", 1, 'package.loadlib("./libdirty.so", "work")()'),
                           "dirty-upper", "lua5.4", runs_here=AVX),
    "sox-subnormal-tail": Run(sox("synth", "0.1", "sine", "200", "pad", "0", "360000", *FILTERS),
                              "denormal", "libsox", "info"),
    "ffmpeg-nan-audio": Run(ffmpeg("aevalsrc=0/0:d=1,aloop=-1:44100", "-af",
                                   ",".join(["lowpass"] * 12)), "nan", "libavfilter", "critical"),
    "lua-nan": Run(lua("lua5.4", "0/0"), "nan", "lua5.4", "critical"),
    "luajit-nan": Run(lua("luajit", "0/0"), "nan", "[anon]", "critical"),
    "luajit-subnormal": Run(lua("luajit", "1e-310"), "denormal", "[anon]"),
    "node-nan": Run(node("NaN"), "nan", "[anon]", "critical"),
    "gawk-nan": Run(awk("log(-1)"), "nan", "gawk", "critical"),
    "scipy-stuck-solver": numeric("stuck-solver", "nan", "", "critical"),
    "numpy-overflowed": numeric("overflowed", "inf", "_multiarray_umath"),
    "pytorch-diverged": networks("causal-diverged", "nan", "", "critical"),
    "pytorch-hole-in-input": networks("perceptron-hole", "nan", "", "critical"),
    "pytorch-empty-row-later": networks("scoring-empty-row-later", "nan", changes=True),
    "r-diverged": statistics("descent-diverged", "nan", "", "critical"),
    "octave-unstable": waves("unstable", "nan", "", "critical"),
    "fortran-a-third-unstable": diffusion(1, "two-layers", "nan", "diffusion"),
    "fortran-mpi-one-rank": diffusion(3, "one-rank", "nan", "diffusion", "critical"),
    "java-orbits-nan": orbits("0", "nan", "[anon]", "critical"),
}

# Written after the rules were frozen, to see how they do on programs that did not shape them.
HELD_OUT: dict = {}
for name, run in HELD_OUT.items():
    (SICK if run.kind else HEALTHY)[name] = run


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
