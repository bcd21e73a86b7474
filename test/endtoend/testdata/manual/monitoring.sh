push clicks '{}'
ogham sql 'SELECT COUNT(*) FROM clicks'
until ogham sql 'SELECT COUNT(*) FROM ogham_queries'; do sleep 0.5; done
