"""Programs whose libraries have threads of their own. Usage: pools.py NAME CPU-SECONDS [WORD]"""

import multiprocessing
import sys
import time

import numpy

SECONDS = float(sys.argv[2])


def factorise(seed):
    matrix = numpy.random.default_rng(seed).random((300, 300))
    while time.process_time() < SECONDS:
        numpy.linalg.inv(matrix @ matrix.T + numpy.eye(300))  # factorise


def workers():
    """Two workers, each with as many BLAS threads as the environment says."""
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(factorise, range(2), 1)


def frames():
    """Runs a small model now and then. WORD is the value of allow_spinning."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [128, 384])] for name in "io"]
    layer = numpy_helper.from_array(numpy.ones((384, 384), "f4"), "layer")
    graph = helper.make_graph([helper.make_node("MatMul", ["i", "layer"], ["o"])], "net", *ports,
                              [layer])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", sys.argv[3])
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    end = time.process_time() + SECONDS
    while time.process_time() < end:
        session.run(None, {"i": numpy.ones((128, 384), "f4")})
        time.sleep(0.005)


def torch_steps():
    """Small products on PyTorch's threads, with serial work between them."""
    import torch

    matrix, end = torch.rand(200, 200), time.process_time() + SECONDS
    while time.process_time() < end:
        torch.tanh(matrix @ matrix)
        sum(range(20000))


globals()[sys.argv[1]]()
