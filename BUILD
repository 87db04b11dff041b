load("//:tools/pytest.bzl", "pytest_test")

filegroup(
    name = "project",
    srcs = glob(
        [
            "benchmarks/*.jsonl",
            "benchmarks/*.py",
            "configs/*",
            "docs/**",
            "examples/**",
            "glt_tf/**",
            "object_detection/**",
            "serving/**",
            "tests/**",
        ],
        exclude = [
            "**/__pycache__/**",
            "tests/**/*_test.py",
        ],
    ) + [
        "CHANGELOG.md",
        "README.md",
        "pyproject.toml",
    ],
)

# One target for each test file, such as //:tests/data/tokenizer_test.
[
    pytest_test(
        name = path.removesuffix(".py"),
        size = "large",
        src = path,
        data = [":project"],
    )
    for path in glob(["tests/**/*_test.py"])
]
