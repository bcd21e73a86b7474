kafka-console-producer.sh() { cat; }
for table in auction_log impression_log; do
  push $table '{"timestamp": "2024-01-01T10:00:00Z", "id": "a1", "site": "news", "auction": "a1", "price": 0.5}'
done
echo '{"ts": "2024-01-01T10:01:00Z", "impression": "a1"}' > clicks.json
