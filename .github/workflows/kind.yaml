name: kind
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: helm/kind-action@v1
        with:
          install_only: true
      - run: scripts/kind up
      - name: Show what the guard logged
        if: always()
        run: kubectl --kubeconfig target/kind/kubeconfig logs -n capi-guard -l app.kubernetes.io/name=capi-guard --tail=100
      - if: always()
        run: scripts/kind down
