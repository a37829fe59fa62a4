# `make demo` and `make test` install what they need first. See docs/installing.md.

PYTHON ?= python3
OUT ?= out/demo

# pip is told not to compile, which is quicker: only what gets imported is compiled, and kept.
unexport PYTHONDONTWRITEBYTECODE

# The community ROS wheels must never meet a ROS distribution, so each has an environment of its own.
ifdef ROS_DISTRO
  VENV := .venv-$(ROS_DISTRO)
  VENV_OPTIONS := --system-site-packages
  EXTRAS := survey,view,dev
  MESSAGES := ros2_ws/src/roomfix_msgs
  RUN := . $(VENV)/local_setup.sh && $(VENV)/bin/python -m
else
  VENV := .venv
  EXTRAS := survey,view,dev,ros-wheels
  MESSAGES := ros2_ws/src/roomfix_msgs ros2_ws/without_ros/tf2_msgs ros2_ws/without_ros/nav2_msgs
  RELOCATE := $(VENV)/bin/python ros2_ws/without_ros/relocate.py
  BUILD_ENVIRONMENT := AMENT_PREFIX_PATH="$(CURDIR)/$(VENV)" CMAKE_PREFIX_PATH="$(CURDIR)/$(VENV)"
  RUN := $(VENV)/bin/python -m
endif

.PHONY: install demo test lint

install: $(VENV)/messages.done

$(VENV)/packages.done: setup.py
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(VENV)/bin/python -m pip install --quiet --no-compile --editable ".[$(EXTRAS)]"
	$(RELOCATE)
	@touch $@

# The messages are installed into the environment, where the wheels' rclpy finds them with nothing sourced.
$(VENV)/messages.done: $(VENV)/packages.done $(shell find $(MESSAGES) -type f)
	PATH="$(CURDIR)/$(VENV)/bin:$$PATH" $(BUILD_ENVIRONMENT) python -m colcon --log-base $(VENV)/log build \
	  --paths $(MESSAGES) --build-base $(VENV)/build --merge-install --install-base $(VENV) \
	  --cmake-args -Wno-dev -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$(CURDIR)/$(VENV)/bin/python"
	@touch $@

# A distribution's pytest plugins are made for its own, older pytest.
test: export PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1
# Two workers with a thread each keep two cores busy. The tests of one file share their fixtures.
test: export OMP_NUM_THREADS = 1
test: export OPENBLAS_NUM_THREADS = 1
test: install
	$(RUN) pytest -p xdist -n 2 --dist loadfile -r fEs

lint: install
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(VENV)/bin/lint-imports

demo: install
	$(RUN) roomfix survey bags/survey --out $(OUT)/site
	$(RUN) roomfix run $(OUT)/site --bag bags/run --speed 2 --out $(OUT)/live
	$(RUN) roomfix simulate $(OUT)/sim --outputs laser,map --run-seconds 40 --run-seed 2
	$(RUN) roomfix calibrate laser $(OUT)/sim/laser/photos/distances.csv --out $(OUT)/laser --lbp-steps 1000
	$(RUN) roomfix run $(OUT)/site --bag $(OUT)/sim/laser/ranging --speed 2 --out $(OUT)/live \
	  --laser $(OUT)/laser --walls $(OUT)/sim/map/floor-0.yaml
	$(RUN) roomfix evaluate $(OUT)/live bags/run $(OUT)/sim/laser/ranging --report $(OUT)/report.html
	@echo
	@echo "To see the site and the run in a browser, and to edit the rooms:"
	@echo "  $(RUN) roomfix view $(OUT)/site bags/survey bags/run"
