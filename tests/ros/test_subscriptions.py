from types import SimpleNamespace

from std_msgs.msg import Float64

from roomfix.ros.subscriptions import InputTopic, Subscriptions
from roomfix.ros.topics import TypedTopic


def test_a_fast_topic_is_polled_without_loss_and_wakes_the_node_again_once_it_is_slow(ros):
    heard, publisher = [], ros.node.create_publisher(Float64, "numbers", 1000)
    source = InputTopic(
        lambda: [TypedTopic("numbers", Float64)], lambda message: [SimpleNamespace(stamp=message.data)]
    )
    subscriptions = Subscriptions(ros.node, [source], lambda item: heard.append(item.stamp), period=0.1)
    ros.wait(publisher.get_subscription_count)

    def send(count):
        expected = [*heard, *range(len(heard), len(heard) + count)]
        for number in expected[len(heard) :]:
            publisher.publish(Float64(data=float(number)))
        ros.wait(lambda: heard == expected)
        ros.pause(0.25)
        subscriptions.follow_rates()
        return source.group.polled

    assert [send(count) for count in (500, 500, 1, 1)] == [True, True, False, False]
