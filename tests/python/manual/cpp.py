def follow(page):
    why = "Package.IsFoundByAnotherProject builds examples/cpp in this way"
    for mark in ("cmake -S", "cmake --build", "cmake --install", "find_package"):
        page.excuse(mark, why)
