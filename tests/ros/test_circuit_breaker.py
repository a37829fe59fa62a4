from roomfix.ros.edge.circuit_breaker import CircuitBreaker


def served():
    breaker = CircuitBreaker()
    breaker.record_ping(0)
    breaker.record_success()
    return breaker


def backoff_after_a_failed_trial(breaker, now):
    breaker.record_failure("slow", now)
    backoff = 0.0
    while not breaker.closed:
        backoff += 0.25
        breaker.record_ping(now + backoff)
    return backoff


def test_no_frame_is_sent_before_the_server_has_answered_a_ping():
    assert not CircuitBreaker().closed


def test_a_frame_lost_now_and_then_is_borne_but_not_every_other():
    for period, borne in ((5, True), (2, False)):
        breaker = served()
        for frame in range(1, 31):
            if breaker.closed:
                breaker.record_success() if frame % period else breaker.record_failure("lost", frame)
        assert (breaker.closed, breaker.fault) == (borne, "" if borne else "lost")


def test_a_server_that_answers_pings_but_misses_frames_is_tried_ever_more_seldom_until_it_has_done_well():
    breaker = served()
    breaker.trip("slow", 0)
    breaker.record_ping(1)
    assert (breaker.closed, breaker.fault) == (True, "slow")
    assert [backoff_after_a_failed_trial(breaker, 100 * trial) for trial in range(1, 7)] == [1, 2, 4, 8, 8, 8]
    for _ in range(10):
        breaker.record_success()
    breaker.trip("slow", 1000)
    breaker.record_ping(1000.5)
    assert breaker.closed
