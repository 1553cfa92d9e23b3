# A tag such as v0.2.0 builds the wheels and the source distribution, tries each on its own system,
# and publishes them. CONTRIBUTING.md says what PyPI and the repository need first.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  # All but the publishing.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    strategy:
      matrix:
        include:
          - { name: linux-64, tests: scripts/test }
          - { name: linux-aarch64, tests: scripts/test-arm }
          - { name: win-64, tests: scripts/test-windows }
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag is the project's version
        if: github.event_name == 'push'
        shell: bash
        run: |
          # shellcheck disable=SC1091
          source scripts/common.sh
          test "$GITHUB_REF_NAME" = "v$(project_version)"
      - run: git config --global --add safe.directory "$PWD"
      - run: ${{ matrix.tests }}
      - run: scripts/test-wheel --platform ${{ matrix.name }}
      - if: matrix.name == 'linux-64'
        name: The source distribution builds and runs
        run: |
          python3 -m venv /tmp/from-source
          /tmp/from-source/bin/pip install "$(scripts/wheel --sdist)"
          /tmp/from-source/bin/gpuship check examples/sample/*.whl --gpu a100
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/
          if-no-files-found: error

  install:
    needs: build
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-24.04-arm, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          # Windows on Arm runs the x64 program.
          architecture: ${{ runner.os == 'Windows' && 'x64' || '' }}
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: python -m pip install --no-index --only-binary gpuship --find-links dist gpuship
      - run: python -I tests/installed.py examples/sample/*.whl
      # Wine verifies no certificate by itself, so only this shows that the Windows program does.
      - name: A certificate that nobody has signed is refused
        env:
          MSYS_NO_PATHCONV: 1
        run: |
          openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout tls.key -out tls.pem
          timeout 30 openssl s_server -accept 127.0.0.1:8443 -key tls.key -cert tls.pem -www >/dev/null &
          sleep 3
          { gpuship list https://localhost:8443/a.whl 2>&1 || true; } | grep certificate
      - uses: ./
        with:
          path: examples/sample/*.whl
          gpu: a100

  pypi:
    if: github.event_name == 'push'
    needs: install
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # for trusted publishing, which needs no stored token
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1

  # The action takes its wheel from here, for a workflow that names this tag or its commit.
  github:
    needs: pypi
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: |
          echo "$GITHUB_SHA" >dist/commit.txt
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
