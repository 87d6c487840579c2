<Configuration>
  <Appenders>
    <RollingFile name="file" fileName="${sys:dir}/app.log" filePattern="${sys:dir}/app.%i.log">
      <PatternLayout pattern="%m%n"/>
      <SizeBasedTriggeringPolicy size="${sys:cap}"/>
      <DefaultRolloverStrategy fileIndex="nomax"/>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Root level="INFO"><AppenderRef ref="file"/></Root>
  </Loggers>
</Configuration>
