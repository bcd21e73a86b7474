import java.math.BigDecimal;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.*;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import org.apache.calcite.avatica.AvaticaConnection;

/** Checks the server at OGHAM_URL through the Avatica driver. */
public class Check {
  static final String URL = System.getenv("OGHAM_URL"), TOKEN = System.getenv().getOrDefault("OGHAM_TOKEN", "");
  static final int ROWS = 10_000;

  public static void main(String[] args) throws Exception {
    StringBuilder events = new StringBuilder();
    for (int n = 0; n < ROWS; n++) {
      events.append("{\"time\":\"2024-01-0%dT12:00:00Z\",\"n\":%d,\"page\":\"p%d\",\"extra\":{\"a\":1}}\n".formatted(1 + n % 2, n, n % 3));
    }
    post("/api/v1/tables/jdbc_check/events", events.toString());
    try (Connection connection = connect("avatica/;transparent_reconnection=true", "UTC")) {
      metadata(connection.getMetaData());
      values(connection);
      frames(connection);
      parameters(connection);
      commands(connection);
      refused("line [1], column [8]", () -> connection.createStatement().executeQuery("SELECT paeg FROM jdbc_check"));
      connection.setAutoCommit(false);
      connection.commit();
      want(connection.getAutoCommit(), false);
    }
    try (Connection connection = connect("avatica/", "Asia/Tokyo")) {
      want(rows(connection.createStatement().executeQuery("SELECT MIN(__time) FROM jdbc_check")), "[[2024-01-01 21:00:00.0]]");
    }
    refused("avatica-protobuf is not supported", () -> connect("avatica-protobuf/;serialization=protobuf", "UTC"));
    if (!TOKEN.isEmpty()) {
      String address = "jdbc:avatica:remote:url=" + URL + "/druid/v2/sql/avatica/";
      try (Connection connection = DriverManager.getConnection(address, "admin", TOKEN)) {
        frames(connection);
      }
      refused("credentials are wrong", () -> DriverManager.getConnection(address, "admin", "not the token"));
    }
    System.out.println("ok: JDBC");
  }

  static void metadata(DatabaseMetaData meta) throws SQLException {
    want(rows(meta.getCatalogs()), "[[druid]]");
    want(rows(meta.getSchemas("druid", "s%")), "[[sys, druid]]");
    want(rows(meta.getTableTypes()), "[[SYSTEM_TABLE], [TABLE]]");
    want(rows(meta.getTables(null, "druid", "jdbc\\_ch%", new String[] {"TABLE"}), "TABLE_NAME"), "[[jdbc_check]]");
    want(rows(meta.getColumns(null, null, "jdbc_check", "%"), "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME"),
        "[[__time, 93, TIMESTAMP], [n, -5, BIGINT], [page, 12, VARCHAR], [extra, 1111, COMPLEX<json>]]");
    want(rows(meta.getTypeInfo(), "TYPE_NAME"), "[[BIGINT], [FLOAT], [DOUBLE], [VARCHAR], [BOOLEAN], [DATE], [TIMESTAMP]]");
    want(meta.getSQLKeywords() != null, true);
  }

  static void values(Connection connection) throws SQLException {
    ResultSet result = connection.createStatement().executeQuery("""
        SELECT __time, CAST(__time AS DATE), 9223372036854775807, 1.25, n = 0, 'é"', CAST(NULL AS BIGINT), extra, ARRAY[1, NULL], ARRAY['a']
        FROM jdbc_check WHERE n = 0""");
    result.next();
    want(result.getTimestamp(1).toInstant(), "2024-01-01T12:00:00Z");
    want(result.getDate(2), "2024-01-01");
    want(result.getLong(3), Long.MAX_VALUE);
    want(List.of(result.getDouble(4), result.getBigDecimal(4), result.getBoolean(5), result.getString(6)), "[1.25, 1.25, true, é\"]");
    want(result.getLong(7) == 0 && result.wasNull(), true);
    want(result.getString(8), "{\"a\":1}");
    want(Arrays.toString((Object[]) result.getArray(9).getArray()) + result.getArray(10), "[1, null][a]");
  }

  static void frames(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      ResultSet result = statement.executeQuery("SELECT n FROM jdbc_check ORDER BY n");
      int count = 0;
      while (result.next()) {
        want(result.getInt(1), count++);
      }
      want(count, ROWS);
      statement.setMaxRows(2);
      want(rows(statement.executeQuery("SELECT page, COUNT(*) FROM jdbc_check GROUP BY 1 ORDER BY 1")), "[[p0, 3334], [p1, 3333]]");
    }
  }

  static void parameters(Connection connection) throws Exception {
    PreparedStatement count = connection.prepareStatement("SELECT COUNT(*) AS c FROM jdbc_check WHERE __time >= ? AND page = ? AND n < ?");
    want(count.getParameterMetaData().getParameterTypeName(1) + " " + count.getMetaData().getColumnLabel(1), "TIMESTAMP c");
    count.setTimestamp(1, Timestamp.valueOf("2024-01-02 00:00:00"));
    count.setString(2, "p0");
    count.setLong(3, 12);
    want(rows(count.executeQuery()), "[[2]]");
    count.setString(1, "2024-01-01 00:00:00.000");
    want(rows(count.executeQuery()), "[[4]]");

    // The server forgets the connection, as in a restart. The prepared statement goes on working.
    post("/druid/v2/sql/avatica/", "{\"request\":\"closeConnection\",\"connectionId\":\"" + ((AvaticaConnection) connection).id + "\"}");
    count.setString(2, "' OR ''='");
    want(rows(count.executeQuery()), "[[0]]");

    PreparedStatement echo = connection.prepareStatement("SELECT ?, ?, ?, ?, ARRAY_LENGTH(?)");
    echo.setDate(1, Date.valueOf("1969-07-20"));
    echo.setBigDecimal(2, new BigDecimal("2.5"));
    echo.setNull(3, Types.VARCHAR);
    echo.setBoolean(4, true);
    echo.setArray(5, connection.createArrayOf("VARCHAR", new Object[] {"a", "b"}));
    want(rows(echo.executeQuery()), "[[1969-07-20, 2.5, null, true, 2]]");
  }

  static void commands(Connection connection) throws Exception {
    Statement statement = connection.createStatement();
    statement.executeUpdate("CREATE TABLE jdbc_scratch (n BIGINT)");
    statement.execute("ALTER TABLE jdbc_scratch SET RETENTION '30 days'");
    PreparedStatement drop = connection.prepareStatement("DROP TABLE jdbc_scratch");
    want(rows(statement.executeQuery("SHOW CREATE TABLE jdbc_scratch")),
        "[[CREATE TABLE jdbc_scratch (n BIGINT);], [ALTER TABLE jdbc_scratch SET RETENTION '30 days';]]");
    drop.executeUpdate();
    refused("there is no table [jdbc_scratch]", drop::execute);
  }

  static Connection connect(String path, String zone) throws SQLException {
    Properties properties = new Properties();
    properties.setProperty("sqlTimeZone", zone);
    String login = TOKEN.isEmpty() ? "" : ";authentication=BASIC;avatica_user=admin;avatica_password=" + TOKEN;
    return DriverManager.getConnection("jdbc:avatica:remote:url=" + URL + "/druid/v2/sql/" + path + login, properties);
  }

  static void post(String path, String body) throws Exception {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(URL + path)).header("Idempotency-Key", "jdbc-check");
    if (!TOKEN.isEmpty()) {
      request.header("Authorization", "Bearer " + TOKEN);
    }
    request.POST(HttpRequest.BodyPublishers.ofString(body));
    want(HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.discarding()).statusCode(), 200);
  }

  /** Returns the named columns of every row, or all of them if none is named. */
  static List<List<Object>> rows(ResultSet result, String... names) throws SQLException {
    List<List<Object>> rows = new ArrayList<>();
    try (result) {
      while (result.next()) {
        List<Object> row = new ArrayList<>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          if (names.length == 0 || List.of(names).contains(result.getMetaData().getColumnLabel(i))) {
            row.add(result.getObject(i));
          }
        }
        rows.add(row);
      }
    }
    return rows;
  }

  static void want(Object got, Object wanted) {
    if (!String.valueOf(got).equals(String.valueOf(wanted))) {
      throw new AssertionError("got " + got + ", want " + wanted);
    }
  }

  static void refused(String cause, java.util.concurrent.Callable<?> action) {
    try {
      action.call();
    } catch (Exception e) {
      if (e.getMessage().contains(cause)) {
        return;
      }
      throw new AssertionError("want " + cause, e);
    }
    throw new AssertionError("succeeded, want " + cause);
  }
}
