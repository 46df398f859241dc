"""On a shared instance, each user's `rmgr web` can do what that user can, and no more."""

from web_client import Web


def test_a_server_and_its_token_are_one_users(lab):
    lab.start()
    owner, other = Web(lab.owner), Web(lab.other)
    (job,) = owner.submit({"shell": "id -un; sleep 600"})
    with owner.stream(f"/v1/jobs/{job}/logs?follow=true") as log:
        assert log.readline() == b"lab-owner\n"

    owner.get("/v1/status", status=401, headers={"Authorization": f"Bearer {other.token}"})
    assert other.get(f"/v1/jobs/{job}").json()["redacted"]
    assert other.get(f"/v1/jobs/{job}/logs", status=409).line == lab.other("logs", job, code=1).err
    refusal = other.post(f"/v1/jobs/{job}/cancel", status=409)
    assert refusal.line == lab.other("cancel", job, code=1).err
    assert owner.post(f"/v1/jobs/{job}/cancel").json()["changed"] == [job]
