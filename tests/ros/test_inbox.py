from types import SimpleNamespace

from std_msgs.msg import Float64

from roomfix.ros.inbox import Inbox, Source
from roomfix.ros.topics import Topic


def test_a_fast_topic_is_polled_without_loss_and_wakes_the_node_again_once_it_is_slow(ros):
    heard, publisher = [], ros.node.create_publisher(Float64, "numbers", 1000)
    source = Source(
        lambda: [Topic("numbers", Float64)], lambda message: [SimpleNamespace(stamp=message.data)]
    )
    inbox = Inbox(ros.node, [source], lambda item: heard.append(item.stamp), period=0.1)
    ros.wait(publisher.get_subscription_count)

    def send(count):
        expected = [*heard, *range(len(heard), len(heard) + count)]
        for number in expected[len(heard) :]:
            publisher.publish(Float64(data=float(number)))
        ros.wait(lambda: heard == expected)
        ros.pause(0.25)
        inbox.follow_rates()
        return source.pace.polled

    assert [send(count) for count in (500, 500, 1, 1)] == [True, True, False, False]
