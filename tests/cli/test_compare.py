def test_solvers_that_agree_exit_with_0(run, items):
    result = run("compare items.csv -c labels=kind --solvers eigen,lbfgs")
    assert result.code == 0
    assert "The solvers agree." in result.out


def test_a_starved_solver_disagrees_and_exits_with_3(run, items):
    far = "".join(f"{row},{row + 1},{row % 7 + 1}\n" for row in range(29))
    flags = "--solver eigen --solver lbfgs --solver lbfgs:max_iter=1:tol=1e-12 --shrinkage 0.001 --json"
    result = run("compare items.csv -c distances=far.csv " + flags, far=far)
    assert (result.code, result.json["agree"]) == (3, False)
    assert [each["status"] for each in result.json["runs"]] == ["refused", "optimal", "inaccurate"]
