import numpy as np

from ...model.inspection.test_homework import build_ng_answer, create_problem


def test_problem_does_not_overwrite_and_check_diagnoses_an_answer(digitlab):
    assert digitlab("problem", "ex4.mat").startswith("load ex4.mat")
    digitlab("problem", "ex4.mat", status=1)
    assert "--force" in digitlab.stderr
    digitlab("check", "ex4.mat", status=1)
    assert "no answer" in digitlab.stderr
    np.savez(digitlab.directory / "right.npz", **build_ng_answer(*create_problem()))
    np.savez(digitlab.directory / "wrong.npz", **build_ng_answer(*create_problem(), faults=["slope_missing"]))
    assert digitlab.run_json("check", "right.npz")[0]["agrees"]
    assert "BP2" in digitlab("check", "wrong.npz", status=1)


def test_sweep_prints_a_row_per_value_and_reports_failed_jobs(digitlab):
    table = digitlab("sweep", "nielsen", "learning-rate", "3", "1e9", "--epochs", "1", "--train-size", "5000", status=1)
    _, succeeded, failed = (row.split() for row in table.splitlines())
    assert (succeeded[0], float(succeeded[2][:-1]) > 40, failed[-1]) == ("3", True, "failed")
    assert "learning rate 1e+09: Training diverged" in digitlab.stderr
    digitlab("sweep", "ng", "epochs", "1", "2", status=1)
    assert len(digitlab.run_json("list", "jobs")) == 2
