export OGHAM_TOKEN=$(cat ogham-data/admin-token)
ogham tenant add acme
