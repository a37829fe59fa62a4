from types import SimpleNamespace

from rclpy.qos import ReliabilityPolicy
from std_msgs.msg import Float64

from roomfix.ros.base.subscriptions import InputTopic, Subscriptions
from roomfix.ros.base.topics import TypedTopic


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


def test_no_message_is_lost_or_doubled_while_a_subscription_turns_reliable(ros):
    heard, topics = [], [TypedTopic("numbers", Float64)]
    source = InputTopic(lambda: topics, lambda message: [SimpleNamespace(stamp=message.data)])
    source.expected = ReliabilityPolicy.BEST_EFFORT
    subscriptions = Subscriptions(ros.node, [source], lambda item: heard.append(item.stamp), period=0.1)
    publisher = ros.node.create_publisher(Float64, "numbers", 1000)
    ros.wait(lambda: publisher.get_subscription_count() and ros.node.count_publishers("numbers"))

    def send(numbers):
        for number in numbers:
            publisher.publish(Float64(data=float(number)))

    send(range(10))
    subscriptions.follow_publishers()
    assert source.subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    for first in range(10, 100, 10):
        send(range(first, first + 10))
        ros.pause(0.05)
        subscriptions.follow_publishers()
    ros.wait(lambda: 99 in heard)
    assert heard == list(range(100))
    ros.wait(lambda: publisher.get_subscription_count() == 1)
