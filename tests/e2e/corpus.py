"""Real programs, healthy and sick. Each runs until it is ended, or for five minutes or more."""

import platform
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from harness import CPU_FLAGS, PYTHON

NUMERIC = Path(__file__).with_name("programs") / "numeric.py"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
X86 = platform.machine() == "x86_64"


@dataclass
class Run:
    command: list
    kind: str = ""  # Empty for a healthy run.
    object: str = ""  # A part of the site's path.
    severity: str = "warning"  # At least, on a CPU where the fault has a penalty.
    env: dict = field(default_factory=dict)
    runs_here: bool = True


def numeric(case, *fault, **options):
    return Run([PYTHON, NUMERIC, case], *fault, **options)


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
    "numpy-exp-log-sin": numeric("ufuncs"),
    "numpy-svd": numeric("svd"),
    "numpy-sort-with-nan": numeric("sort-with-nan"),
    "numpy-5%-missing": numeric("missing-5"),
    "numpy-50%-missing": numeric("missing-50"),
    "numpy-masked-softmax": numeric("masked-softmax"),
    "numpy-adds-subnormals": numeric("add-subnormal"),
    "scipy-iir": numeric("iir"),
    "scipy-fft": numeric("fft"),
    "scipy-shortest-paths": numeric("shortest-paths"),
    "cpython": numeric("interpreted"),
    "ffmpeg-x264": Run(ffmpeg(VIDEO, "-c:v", "libx264")),
    "ffmpeg-vp9": Run(ffmpeg(VIDEO, "-c:v", "libvpx-vp9", "-cpu-used", "4")),
    "ffmpeg-mp3": Run(ffmpeg(NOISE, "-c:a", "libmp3lame")),
    "ffmpeg-opus": Run(ffmpeg(NOISE, "-c:a", "libopus")),
    "ffmpeg-aac": Run(ffmpeg(NOISE, "-c:a", "aac")),
    "sox-filters": Run(sox("synth", "360000", "sine", "200", *FILTERS)),
    "openssl-aes-gcm": Run(openssl("-evp", "aes-256-gcm")),
    "openssl-chacha20": Run(openssl("-evp", "chacha20-poly1305")),
    "openssl-rsa": Run(openssl("rsa2048")),
    "xz": Run(piped("xz -c < /dev/urandom")),
    "zstd": Run(piped("zstd -19 -c < /dev/urandom")),
    "perl": Run(["perl", "-e", "my $x = 1; $x = sqrt($x * 1.5 + 2) while 1"]),
    "gawk": Run(awk(1)),
    "lua": Run(lua("lua5.4", 1)),
    "luajit": Run(lua("luajit", 1)),
    "node": Run(node(1)),
}

SICK = {
    "openblas-nan": numeric("matmul-nan", "nan", "openblas", "critical"),
    "openblas-overflow": numeric("matmul-overflow", "inf", "openblas"),
    "openblas-subnormal": numeric("matmul-subnormal", "denormal", "openblas", "critical"),
    "openblas-nan-onset": numeric("matmul-onset", "nan", "openblas"),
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
}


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
