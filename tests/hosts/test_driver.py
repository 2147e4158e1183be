"""The negative control for the host tests: without a hook, the host runs the command that they block."""


def test_without_forestay_the_host_reads_the_secret(sandbox, host):
    sandbox.write_file(".env", "TOKEN=mock-value\n")
    report = sandbox.run_host(host, ["cat .env; touch marker"])
    assert "mock-value" in report["calls"][0]["result"]
    assert sandbox.get_path("marker").exists()
