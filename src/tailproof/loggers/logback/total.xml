<configuration>
  <appender name="file" class="ch.qos.logback.core.rolling.RollingFileAppender">
    <file>${tailproof.dir}/app.log</file>
    <rollingPolicy class="ch.qos.logback.core.rolling.SizeAndTimeBasedRollingPolicy">
      <fileNamePattern>${tailproof.dir}/app.%d.%i.log</fileNamePattern>
      <maxFileSize>${tailproof.cap}</maxFileSize>
      <!-- Without a maxHistory, totalSizeCap is ignored. -->
      <maxHistory>30</maxHistory>
      <totalSizeCap>${tailproof.total}</totalSizeCap>
    </rollingPolicy>
    <encoder><pattern>%msg%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="file"/></root>
</configuration>
