// The views, in the order of their tabs. The file of each defines `make_NAME_view()`.
// A row has the name for `--view`, the tab's title, its `icon`, its key and its `Room`.
FABSCOPE_VIEW(overview, "Overview", gauge, "0", whole)
FABSCOPE_VIEW(graphs, "Graphs", graphs, "9", whole)
FABSCOPE_VIEW(rings, "Rings", ring, "1", usual)
FABSCOPE_VIEW(queues, "Queue pairs", pair, "2", usual)
FABSCOPE_VIEW(mappings, "Mappings", map, "3", usual)
FABSCOPE_VIEW(callbacks, "Callbacks", calls, "4", usual)
FABSCOPE_VIEW(sequence, "Sequence", sequence, "5", usual)
FABSCOPE_VIEW(psn, "PSN", chart, "6", usual)
FABSCOPE_VIEW(all, "All", tiles, "7", tiled)
FABSCOPE_VIEW(split, "Split", columns, "8", tiled)
FABSCOPE_VIEW(source, "Source", code, "C", wide)
FABSCOPE_VIEW(scenario, "Scenario", edit, "T", whole)
