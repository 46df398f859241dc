"""Scripts and environments on a shared instance, whose broker can read no user's file."""


def test_a_private_script_runs_as_submitted_and_an_admins_retry_reads_the_file(lab):
    lab.start()
    owner = lab.owner
    script = owner.write_script("job.sh", "#!/bin/bash\necho old $0; false\n")
    owner.execute(["sh", "-c", "cp job.sh own.sh; chmod 700 own.sh"])
    job = owner.submit("--hold", "./own.sh")
    script.with_name("own.sh").write_text("#!/bin/bash\necho new\n")
    assert lab.other.show(job)["script"] is None
    owner("release", job)
    owner.wait_for(job)
    assert owner.logs(job) == "old ./own.sh\n"
    lab.admin("retry", job)
    owner("wait", job)
    assert owner.logs(job) == "new\n"


def test_only_its_owner_gives_a_job_a_new_environment(lab):
    lab.start()
    job = lab.owner.submit("--wait", "printenv", "TOKEN", env={"TOKEN": "first"})
    retry = ("retry", "--state", "succeeded", job)
    assert "only its owner" in lab.admin(*retry, env={"TOKEN": "admin"}, code=1).err
    lab.owner(*retry, env={"TOKEN": "second"})
    lab.owner("wait", job)
    assert lab.owner.logs(job) == "second\n"
