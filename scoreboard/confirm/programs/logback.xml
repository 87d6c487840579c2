<configuration>
  <appender name="rolling" class="ch.qos.logback.core.rolling.RollingFileAppender">
    <file>${dir}/app.log</file>
    <encoder><pattern>%msg%n</pattern></encoder>
    <triggeringPolicy class="ch.qos.logback.core.rolling.SizeBasedTriggeringPolicy">
      <maxFileSize>${cap}</maxFileSize>
    </triggeringPolicy>
    <rollingPolicy class="ch.qos.logback.core.rolling.FixedWindowRollingPolicy">
      <fileNamePattern>${dir}/app.%i.log</fileNamePattern>
      <maxIndex>${backups}</maxIndex>
    </rollingPolicy>
  </appender>
  <root level="INFO"><appender-ref ref="rolling"/></root>
</configuration>
