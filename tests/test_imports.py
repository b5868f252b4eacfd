from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    packages = ["wellworn", "wellworn_admin", "wellworn_app", "wellworn_cli", "wellworn_workers"]
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    # A circle raises CycleError, which lists its modules.
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
