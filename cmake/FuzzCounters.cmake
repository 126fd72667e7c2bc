# `fabscope_fuzz_counters` holds the options that count a file's coverage for libFuzzer.

# A tree that rebalances or a vector that grows says nothing about a protocol, but would count as
# new coverage. The standard algorithms and std::function stay, since our lambdas end up in them.
set(uncounted_classes vector deque map set unordered_map unordered_set array span shared_ptr
    unique_ptr _Rb_tree _Deque_base _Deque_iterator _Hashtable _Destroy_aux __shared_ptr
    __shared_count _Sp_counted_base _Sp_counted_ptr_inplace __copy_move __copy_move_backward)
set(uncounted "fun:_ZN3fmt*\nfun:_ZNSt7__cxx1112basic_string*\n")
foreach(class IN LISTS uncounted_classes)
  string(LENGTH ${class} length)
  string(APPEND uncounted "fun:_ZNSt${length}${class}I*\nfun:_ZNKSt${length}${class}I*\n")
endforeach()

fabscope_ignorelist(ignorelist "${uncounted}")
set(fabscope_fuzz_counters -fsanitize-coverage=inline-8bit-counters,pc-table
    -fsanitize-coverage-ignorelist=${ignorelist})
