<Configuration>
  <Appenders>
    <RollingFile name="file" fileName="${sys:tailproof.dir}/app.log" filePattern="${sys:tailproof.dir}/app.%i.log">
      <PatternLayout pattern="%m%n"/>
      <SizeBasedTriggeringPolicy size="${sys:tailproof.cap}"/>
      <DefaultRolloverStrategy max="${sys:tailproof.backups}"/>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Root level="INFO"><AppenderRef ref="file"/></Root>
  </Loggers>
</Configuration>
