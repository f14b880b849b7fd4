widescan_module(verify
  SOURCES comparison.cpp distinct_keys.cpp merge.cpp rechecker.cpp sorter.cpp spool.cpp tally.cpp
  USES widescan_store widescan_targets
  TESTS verify/tally_test.cpp)
