until ogham sql 'SELECT COUNT(*) FROM ogham_queries'; do sleep 0.2; done
