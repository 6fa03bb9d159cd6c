"""Rotating, suspending and ending keys, grants and sessions."""

from contextlib import ExitStack

import pytest
from botocore.credentials import Credentials
from deployment import grant, owner, pod_grant, statement, user_arn

from harness import let_broker_notice
from harness.clock import WallClock
from harness.errors import ACCESS_DENIED, BAD_SIGNATURE, UNKNOWN_KEY, Kind, SqsError, refused
from harness.queue import bodies

EXPIRED = Kind("com.amazon.coral.service#ExpiredTokenException", "ExpiredToken", 403)


def works(broker, name, key) -> bool:
    try:
        broker.queue(name, key).send()
    except SqsError as error:
        assert error.code == UNKNOWN_KEY.code
        return False
    return True


@pytest.mark.parametrize("holder", ["queue", "identity"])
def test_a_key_lasts_one_more_generation_unless_one_is_skipped(shared, name, holder):
    shared.declare(name, grant(name, "Send"))
    declare, keys = shared.declare if holder == "queue" else shared.identity, []
    for generation, expected in [(1, [1]), (2, [1, 1]), (3, [0, 1, 1]), (5, [0, 0, 0, 1])]:
        keys.append(declare(name, generation=generation))
        assert [works(shared, name, key) for key in keys] == expected
    assert declare(name, generation=1).get_frozen_credentials() == keys[-1].get_frozen_credentials()
    assert not works(shared, name, keys[0])


def test_a_removed_queue_suspends_its_key_grants_and_allows_but_not_its_denials(shared, name):
    statements = [statement("Allow", user_arn(f"{name}-named")), statement("Deny", user_arn(f"{name}-barred"))]

    def apply():
        return shared.declare(name, grant(name, "Send"), pod_grant(name, "Send"), statements=statements)

    own, guests = apply(), [shared.identity(name), shared.identity(f"{name}-named"), shared.session(name)]
    barred = shared.identity(f"{name}-barred", statement("Allow"))
    assert all(works(shared, name, key) for key in [own, *guests])
    shared.release(name)
    assert not works(shared, name, own)
    for key in [*guests, barred]:
        with refused(ACCESS_DENIED):
            shared.queue(name, key).send()
    apply()
    assert all(works(shared, name, key) for key in [own, *guests])
    assert shared.queue(name).counts() == (8, 0, 0)


def test_a_deleted_identitys_key_never_returns(deploy, tmp_path):
    broker = deploy()
    own, old = broker.declare("jobs", grant("billing", "Send")), broker.identity("billing")
    assert works(broker, "jobs", old)
    backup = broker.back_up(tmp_path / "before.qwbackup")
    broker.delete_identity("billing")
    assert not works(broker, "jobs", old)
    for event in [lambda: None, broker.restart, lambda: broker.restore(backup)]:
        event()
        assert not works(broker, "jobs", old)
        new = broker.identity("billing")
        assert [works(broker, "jobs", key) for key in (old, new, own)] == [False, True, True]


def test_the_list_of_identities_does_not_grow_with_their_policies(shared, name):
    shared.identity(name, statement("Allow", None, "sqs:SendMessage"))
    assert {"owner": owner(name), "uid": ""} in shared.order("identities/list", None)


def test_a_removal_reaches_every_replica_and_its_waiting_polls_at_once(deploy):
    broker = deploy(replicas=3)
    everyone = statement("Allow", "*", Condition={"ArnEquals": {"aws:PrincipalArn": user_arn("other", "queue")}})

    def regrant(*grants):
        return broker.declare("jobs", *grants, statements=[everyone])

    removals = [
        (lambda: broker.identity("billing"), regrant, ACCESS_DENIED),
        (lambda: broker.session("worker"), regrant, ACCESS_DENIED),
        (lambda: broker.identity("billing"), lambda: broker.identity("billing", statement("Deny")), ACCESS_DENIED),
        (lambda: broker.identity("billing"), lambda: broker.delete_identity("billing"), UNKNOWN_KEY),
        (lambda: broker.declare("other"), lambda: broker.declare("other", generation=3), UNKNOWN_KEY),
        (regrant, lambda: broker.release("jobs"), UNKNOWN_KEY),
    ]
    for get_key, remove, refusal in removals:
        regrant(grant("billing", "Send", "Consume"), pod_grant("worker", "Send", "Consume"))
        key = get_key()
        views = [broker.queue("jobs", key, replica) for replica in range(3)]
        for view in views:
            view.send()
            assert len(view.drain()) == 1
        with ExitStack() as stack:
            begun = [view.client.begin("ReceiveMessage", QueueUrl=view.url, WaitTimeSeconds=20) for view in views * 2]
            polls = [stack.enter_context(poll) for poll in begun]
            let_broker_notice()
            remove()
            for view in reversed(views):
                with refused(refusal):
                    view.send()
            broker.queue("jobs").send("too late")
            for result in polls:
                with refused(refusal):
                    result()
        assert bodies(broker.queue("jobs").drain()) == ["too late"]


def test_every_kind_of_key_must_sign_the_body_that_is_sent(shared, name):
    own = shared.declare(name, grant(name, "Send"), pod_grant(name, "Send"))
    for key in [own, shared.identity(name), shared.session(name)]:
        queue = shared.queue(name, key)
        request = queue.client.sign(queue.client.request("SendMessage", QueueUrl=queue.url, MessageBody="pay 1"))
        request.data = request.data.replace(b"pay 1", b"pay 9")
        with refused(BAD_SIGNATURE):
            queue.client.send_as_is(request).checked()
        with refused(BAD_SIGNATURE):
            shared.queue(name, Credentials(key.access_key, "wrong", key.token)).send()
    assert shared.queue(name).counts() == (0, 0, 0)


def test_the_parts_of_a_session_work_only_together(shared, name):
    own = shared.declare(name, pod_grant(name, "Send"))
    first, second = shared.session(name), shared.session(name)
    for key, token in [(first, None), (first, second.token), (first, first.token[:-4]), (own, first.token)]:
        assert not works(shared, name, Credentials(key.access_key, key.secret_key, token))


def test_sessions_and_signatures_expire_and_a_sidecar_logs_in_again(deploy, new_sidecar, tmp_path):
    clock = WallClock(tmp_path)
    broker = deploy(variables=clock.variables)
    own = broker.declare("jobs", pod_grant("worker", "Send"))
    token = broker.api.token("shop/worker", nbf=0)
    # The broker must read the cluster's keys now, since the API server's certificate is not valid in the past.
    broker.log_in(token)
    clock.set(-4000)
    too_long = broker.log_in(token, DurationSeconds=43_200)
    sidecar = new_sidecar(broker, "worker")
    sidecar.until_logged("its time has not come yet")
    sidecar.token_file.write_text(token)
    sidecar.ready()
    clock.set(-1000)
    brief, usual = broker.log_in(token, DurationSeconds=900), broker.log_in(token)

    clock.set(0)
    for key in (too_long, brief):
        with refused(EXPIRED):
            broker.queue("jobs", key).send()
    assert works(broker, "jobs", usual)
    assert sidecar.client.queue("jobs").send()["MessageId"]
    clock.set(1000)
    for key in (own, usual):
        with refused(BAD_SIGNATURE, containing="Signature expired"):
            broker.queue("jobs", key).send()
