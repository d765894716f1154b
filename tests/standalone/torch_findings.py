"""Confirms the PyTorch findings in docs/findings.md on a GPU, with no part of tilefuzz. It exits with 1 on any."""

import sys

import torch

torch.set_default_device("cuda")
ONE = torch.tensor(1.0)


def fp8_ones(rows, cols):
    return torch.ones(rows, cols).to(torch.float8_e4m3fn)


def scale_result_ignored():
    """Whether it should multiply or divide, it should do something."""
    a, b = fp8_ones(1, 16), fp8_ones(16, 16).T
    half = torch._scaled_mm(a, b, ONE, ONE, scale_result=torch.tensor(0.5), out_dtype=torch.float8_e4m3fn)
    return half.float()[0, 0].item(), 8


def empty_k_drops_bias():
    bias = torch.full((16,), 3.0, dtype=torch.float16)
    d = torch._scaled_mm(fp8_ones(1, 0), fp8_ones(16, 0).T, ONE, ONE, bias=bias, out_dtype=torch.float16)
    return d[0, 0].item(), 3


def addmm_one_row():
    out = torch.zeros(2, 1).T
    return torch.addmm(torch.ones(2), torch.ones(1, 2), torch.ones(2, 2).T, out=out)[0, 0].item(), 3


def addmm_one_row_in_place():
    return torch.ones(2, 1).T.addmm_(torch.ones(1, 2), torch.ones(2, 2).T)[0, 0].item(), 3


def column_major_out_turns_the_bias():
    """The bias runs down the rows instead, and so is read past its end where there are more rows than columns."""
    bias = torch.arange(16, dtype=torch.float16)
    out = torch.zeros(16, 16, dtype=torch.float16).T
    torch._scaled_mm(fp8_ones(16, 16), fp8_ones(16, 16).T, ONE, ONE, bias=bias, out_dtype=torch.float16, out=out)
    return out[0, 5].item(), 21


def cpu_baddbmm_unwritten():
    a, b, c = (torch.ones(1, 32, 32, dtype=torch.float16, device="cpu") for _ in range(3))
    return torch.baddbmm(c, a, b, alpha=0, beta=0, out=torch.full_like(c, 99))[0, 0, 0].item(), 0


def main():
    wrong = False
    checks = (scale_result_ignored, empty_k_drops_bias, addmm_one_row, addmm_one_row_in_place)
    for check in (*checks, column_major_out_turns_the_bias, cpu_baddbmm_unwritten):
        try:
            seen, expected = check()
        except RuntimeError as error:
            seen, expected = str(error)[:50], "no error"
        print(f"torch {torch.__version__}, {check.__name__}: {seen}, and should be {expected}")
        wrong |= seen != expected
    return wrong


if __name__ == "__main__":
    sys.exit(main())
