# Nav2 for a robot without lidar, for Humble, Jazzy and Kilted. nav2.launch.py fills in the variables.
# Plugins whose names differ between those are Nav2's defaults, and so are not named:
# NavFn, the progress and goal checkers, and the behaviors.

/**/bt_navigator:
  ros__parameters:
    global_frame: $(var map_frame)
    robot_base_frame: $(var base_frame)
    odom_topic: odom
    # Milliseconds: the controller's period. Nav2's own 10 only keeps a small computer busy.
    bt_loop_duration: 100
    # Milliseconds. With Nav2's own 20 for an answer, a busy computer aborts goals halfway.
    default_server_timeout: 1000
    default_cancel_timeout: 1000
    wait_for_service_timeout: 10000
    transform_tolerance: 0.5

/**/planner_server:
  ros__parameters:
    expected_planner_frequency: 1.0
    GridBased:
      # On a map of driven ground, the walls are among the unknown.
      allow_unknown: false
      tolerance: 0.25

/**/controller_server:
  ros__parameters:
    controller_frequency: 10.0
    failure_tolerance: 1.0
    enable_stamped_cmd_vel: $(var stamped_cmd_vel)
    progress_checker:
      # A real Nao may make as little as 0.01 m/s of headway.
      required_movement_radius: 0.1
      movement_time_allowance: 20.0
    goal_checker:
      xy_goal_tolerance: 0.3
      yaw_goal_tolerance: 0.4
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: $(var max_speed)
      # Nav2's own minimum, 0.25 m/s, would let none of these robots slow down, and is too fast for a Nao.
      regulated_linear_scaling_min_speed: $(var curve_speed)
      min_approach_linear_velocity: $(var curve_speed)
      # Short, so as not to cut the corner of a door that no sensor sees.
      lookahead_dist: 0.4
      rotate_to_heading_angular_vel: 0.5
      transform_tolerance: 0.5

/**/behavior_server:
  ros__parameters:
    enable_stamped_cmd_vel: $(var stamped_cmd_vel)
    # Humble has no local_frame, and means the odometry's by global_frame. Spinning and backing up need no other.
    global_frame: $(var odom_frame)
    local_frame: $(var odom_frame)
    robot_base_frame: $(var base_frame)
    transform_tolerance: 0.5
    max_rotational_vel: 0.5
    min_rotational_vel: 0.2

/**/local_costmap/local_costmap:
  ros__parameters:
    global_frame: $(var odom_frame)
    robot_base_frame: $(var base_frame)
    robot_radius: $(var robot_radius)
    transform_tolerance: 0.5
    # Never: Nav2 would give up after a minute, or when simulated time jumps from zero to today.
    initial_transform_timeout: 2000000000.0
    update_frequency: 5.0
    rolling_window: true
    width: 4
    height: 4
    resolution: 0.05
    plugins: [range_layer, inflation_layer]
    range_layer:
      plugin: nav2_costmap_2d::RangeSensorLayer
      # Absolute, since a costmap has a namespace of its own. A topic that nobody publishes does no harm.
      topics:
        - $(var root)/laser/costmap_range
        - $(var root)/laser2/costmap_range
        - $(var root)/sonar/left
        - $(var root)/sonar/right
      clear_on_max_reading: true
    inflation_layer:
      plugin: nav2_costmap_2d::InflationLayer
      inflation_radius: 0.45
      cost_scaling_factor: 3.0

/**/global_costmap/global_costmap:
  ros__parameters:
    global_frame: $(var map_frame)
    robot_base_frame: $(var base_frame)
    robot_radius: $(var planning_radius)
    transform_tolerance: 0.5
    # There is no transform until roomfix has found the robot.
    initial_transform_timeout: 2000000000.0
    update_frequency: 1.0
    track_unknown_space: true
    plugins: [static_layer, range_layer, inflation_layer]
    static_layer:
      plugin: nav2_costmap_2d::StaticLayer
      map_topic: $(var root)/map
      map_subscribe_transient_local: true
    range_layer:
      plugin: nav2_costmap_2d::RangeSensorLayer
      topics:
        - $(var root)/laser/costmap_range
        - $(var root)/laser2/costmap_range
        - $(var root)/sonar/left
        - $(var root)/sonar/right
      clear_on_max_reading: true
      # Marks fade as before, but a missed echo never makes unknown ground free.
      clear_threshold: 0.0
    inflation_layer:
      plugin: nav2_costmap_2d::InflationLayer
      inflate_around_unknown: true
      inflation_radius: 0.45
      cost_scaling_factor: 5.0
