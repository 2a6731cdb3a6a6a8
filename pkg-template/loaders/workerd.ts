// Workers may not compile bytes, so the module is imported.
import module from '#module';

export default () => module;
