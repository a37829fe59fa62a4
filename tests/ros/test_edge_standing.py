from roomfix.ros.edge_standing import Standing


def served():
    standing = Standing()
    standing.greeted(0)
    standing.answered()
    return standing


def rest_after_a_failed_trial(standing, now):
    standing.missed("slow", now)
    rest = 0.0
    while not standing.asked:
        rest += 0.25
        standing.greeted(now + rest)
    return rest


def test_no_frame_is_sent_before_the_server_has_greeted():
    assert not Standing().asked


def test_a_frame_lost_now_and_then_is_borne_but_not_every_other():
    for period, borne in ((5, True), (2, False)):
        standing = served()
        for frame in range(1, 31):
            if standing.asked:
                standing.answered() if frame % period else standing.missed("lost", frame)
        assert (standing.asked, standing.trouble) == (borne, "" if borne else "lost")


def test_a_server_that_greets_but_misses_frames_is_tried_ever_more_seldom_until_it_has_done_well():
    standing = served()
    standing.give_up("slow", 0)
    standing.greeted(1)
    assert (standing.asked, standing.trouble) == (True, "slow")
    assert [rest_after_a_failed_trial(standing, 100 * trial) for trial in range(1, 7)] == [1, 2, 4, 8, 8, 8]
    for _ in range(10):
        standing.answered()
    standing.give_up("slow", 1000)
    standing.greeted(1000.5)
    assert standing.asked
