paths:
  .github/workflows/native.yml:
    # actionlint does not know GitHub's `$/`, which names the workflow's own repository.
    ignore: ['specifying action "\$/ci" in invalid format']
