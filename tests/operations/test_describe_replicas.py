"""DescribeBroker and DescribeQueues on three replicas."""

from harness import eventually


def replicas_seen_by(replica) -> dict:
    return {one.pop("Address"): one for one in replica.client().own_call("DescribeBroker")["Replicas"]}


def test_any_replica_describes_them_all_even_without_a_majority(cluster):
    replicas = cluster.found(3)
    for replica in replicas:
        eventually(replica.is_ready)
    replicas[0].client().new_queue().fill(list("abc"))
    assert [one.client().own_call("DescribeQueues")["Queues"][0]["Sent"] for one in replicas] == [3, 3, 3]

    def roles_agree():
        leader = cluster.leader()
        roles = {address: one["Role"] for address, one in replicas_seen_by(replicas[1]).items()}
        return roles == {one.control: "Leader" if one is leader else "Follower" for one in replicas}

    eventually(roles_agree)
    eventually(lambda: [one.get("LagEntries") for one in replicas_seen_by(replicas[2]).values()] == [0, 0, 0])

    leader, (survivor, other) = cluster.roles()
    for lost in [leader, other]:
        lost.kill()
    seen = replicas_seen_by(survivor)
    assert seen.pop(survivor.control)["DiskTotalBytes"] > 0
    assert list(seen.values()) == [{"Role": "Follower", "Reachable": False}] * 2
