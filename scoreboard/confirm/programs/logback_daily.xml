<configuration>
  <appender name="rolling" class="ch.qos.logback.core.rolling.RollingFileAppender">
    <file>${dir}/app.log</file>
    <encoder><pattern>%msg%n</pattern></encoder>
    <rollingPolicy class="ch.qos.logback.core.rolling.TimeBasedRollingPolicy">
      <fileNamePattern>${dir}/app.%d.log</fileNamePattern>
    </rollingPolicy>
  </appender>
  <root level="INFO"><appender-ref ref="rolling"/></root>
</configuration>
